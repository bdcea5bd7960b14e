// One connection to a primary, from the handshake through any snapshot to the stream.
#pragma once

#include <optional>
#include <string_view>

#include "common/outgoing_connection.h"
#include "replica/handshake.h"

namespace mayfly {

// A Link runs the handshake by itself. The Replica consumes all that follows it.
class Link {
 public:
  // `login` is an encoded AUTH request, or empty.
  Link(Dialer& dialer, const Clock& clock, const Address& primary, std::string_view login,
       Handshake handshake);

  // The primary's answer to PSYNC, once the handshake has succeeded.
  const std::optional<Handshake::Outcome>& outcome() const { return outcome_; }
  // Until there is an outcome, the connection's input belongs to the handshake.
  OutgoingConnection& connection() { return connection_; }

 private:
  void continue_handshake();

  Handshake handshake_;
  std::optional<Handshake::Outcome> outcome_;
  OutgoingConnection connection_;
};

}  // namespace mayfly
