// What a client's session and a replica's connection have in common: all that CLIENT LIST shows.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/clock.h"
#include "common/connection.h"
#include "common/replication_state.h"
#include "common/resp/reply.h"
#include "server/users/login.h"

namespace mayfly {

struct OutputLimit;

// Where a connection runs between.
struct Endpoints {
  Address remote;
  Address local;
  bool is_local = true;       // From this machine.
  bool outside = false;       // It came by `outside-port` or `outside-sentinel-port`.
  bool sentinel = false;      // It came by a port that answers only as a Sentinel.
  bool primary_port = false;  // It came by a `primary-port`, this node's or another's.
  int descriptor = -1;
};

enum class ClientType : std::uint8_t { normal, pubsub, replica };

struct ClientCounters {
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_to_replicas = 0;
  std::uint64_t evicted = 0;
  std::uint64_t over_query_limit = 0;
  std::uint64_t over_output_limit = 0;
};

// The fields of CLIENT LIST that change.
struct ClientDetails {
  std::string name;
  std::string library_name;
  std::string library_version;
  SteadyTime last_active;
  std::string flags;
  DbIndex db = 0;
  std::array<std::size_t, 3> subscriptions{};  // By ChannelKind.
  std::int64_t queued_commands = -1;           // -1 outside MULTI.
  std::size_t queued_bytes = 0;
  std::size_t watched_keys = 0;
  std::size_t unread_bytes = 0;
  std::size_t unsent_bytes = 0;
  std::size_t memory = 0;
  std::string_view last_command = "NULL";
  std::int64_t redirect = -1;
  Protocol protocol = Protocol::resp2;
};

class ClientConnection : public ConnectionHandler {
 public:
  // It stays the same when a session turns into a replica's connection.
  struct Identity {
    std::uint64_t id;
    Endpoints endpoints;
    SteadyTime created;
  };

  ClientConnection(Identity identity, Login first_login)
      : login{std::move(first_login)}, identity_{std::move(identity)} {}

  const Identity& identity() const { return identity_; }
  std::uint64_t id() const { return identity_.id; }
  const Endpoints& endpoints() const { return identity_.endpoints; }

  virtual ClientType type() const = 0;
  virtual ClientDetails details() const = 0;
  // Its line of CLIENT LIST, without a line break.
  std::string describe(SteadyTime now) const;

  // The object lives on until its owner's turn, so that lists of clients stay valid till then.
  virtual void close() = 0;
  virtual bool closed() const = 0;
  // Logs why, and closes.
  void drop(std::string_view why);

  // Whether that much unsent output breaks the hard limit, or has been over the soft one too long.
  bool breaks(const OutputLimit& limit, std::size_t unsent, SteadyTime now);

  Login login;

 protected:
  void set_endpoints(Endpoints endpoints) { identity_.endpoints = std::move(endpoints); }

 private:
  Identity identity_;
  SteadyTime over_soft_limit_since_ = kNever;
};

}  // namespace mayfly
