// What a relaying node says to the primary before it passes on a client's bytes.
//
// The greeting is the first request on a connection to the data port. It is not a command, so it
// needs no right of its own, waits for no pause or script, and is kept out of MONITOR and the slow
// log. A server that does not know it answers as it does to any unknown command. The primary
// answers with one line: +OK, -TRYAGAIN if the relay should go on holding its client and greet
// again, or an error that is meant for the client.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/address.h"
#include "common/resp/request.h"

namespace mayfly {

// How a client reached the relaying node.
enum class ClientSecurity : std::uint8_t { plain, tls, certificate };

// What shows the primary that the sender is one of its replicas.
struct RelayCredentials {
  std::uint64_t run = 0;  // A member's run id, which only members know, or 0 outside a group.
  std::string user;
  std::string password;
};

struct Greeting {
  static constexpr std::string_view kStart = "*8\r\n$12\r\nMAYFLY-RELAY\r\n";

  static std::optional<Greeting> decode(Args args);
  std::string encode() const;

  Address remote;
  Address local;
  bool is_local = false;  // The client is on the relaying node's machine.
  ClientSecurity security = ClientSecurity::plain;
  RelayCredentials credentials;
};

struct GreetingAnswer {
  enum class Kind : std::uint8_t { accepted, try_again, refused };

  // `line` has no line break.
  static GreetingAnswer decode(std::string_view line);

  Kind kind;
  std::string text;  // Why to try again, or the error for the client.
};

}  // namespace mayfly
