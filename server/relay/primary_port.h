// The rules of `primary-port`: where its clients go, whose greetings a primary believes, and when
// their sessions end. Their bytes are carried by server/net/relay.h.
#pragma once

#include <optional>

#include "common/part.h"
#include "server/clients/client_connection.h"
#include "server/clients/session_context.h"
#include "server/relay/greeting.h"

namespace mayfly {

class AccessControl;
class Clients;
class Membership;
class Replica;
class ReplicaConnections;
class Roles;
class RoleState;

class PrimaryPort final : public Part, public PrimaryPortHost {
 public:
  struct Needs {
    const Settings& settings;
    const Clock& clock;
    const RoleState& role;
    Roles& roles;
    const Replica& replica;
    const Membership& group;
    AccessControl& access;
    Clients& clients;
    ReplicaConnections& replicas;
  };

  explicit PrimaryPort(const Needs& needs) : Part{Phase::admission}, needs_{needs} {}

  // Whether this node is the one to serve such clients, as of the last look at its lease.
  bool serves() const;
  // The node that it follows, if any.
  const std::optional<Address>& primary() const;
  // Whether it was removed from its group, or is a newcomer that has not been added.
  bool is_outside_roster() const;
  RelayCredentials credentials() const;
  // False for a new client that is to get a session here, if only to be turned away.
  bool should_relay(const Endpoints& client);

  std::optional<std::size_t> take_greeting(Session& session, std::string_view input) override;
  bool still_serves() override;

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  Status reconfigure() override;

 private:
  // The error with which to answer a greeting, or empty.
  std::string_view refusal(const Session& relay, const Greeting& greeting);
  bool may_replicate(const Session& relay, const RelayCredentials& credentials);
  bool is_replica(const Session& relay, std::uint64_t run) const;
  bool is_secure_enough(ClientSecurity security) const;
  bool is_protected_from(bool is_local) const;

  Needs needs_;
  bool served_ = false;  // It may have such sessions, which it has not told to end.
};

// Whether the settings of `primary-port` and `tls-primary-port` can work.
Status check_primary_port(const Settings& settings);

}  // namespace mayfly
