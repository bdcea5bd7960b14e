// Makes a node a primary or a replica, and gives the role that it has its turns.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "common/part.h"
#include "primary/primary.h"
#include "replica/replica.h"
#include "server/roles/role_state.h"

namespace mayfly {

class Clients;
class Feeds;
class Membership;
class ReplicaPings;
class ReplyGate;

// What a node's role means for clients' commands.
struct RoleRestrictions {
  std::string_view write_refusal;
  std::string_view read_refusal;
  bool stale = false;  // Only commands with kStale may run.
};

class Roles final : public Part {
 public:
  struct Needs {
    Settings& settings;  // `replicaof` follows the role, for CONFIG GET and REWRITE.
    const Clock& clock;
    RoleState& state;
    ReplicationLog& repl_log;
    Effects& effects;
    Primary& primary;
    Replica& replica;
    Feeds& feeds;
    ReplicaPings& pings;
    ReplyGate& gate;
    Clients& clients;
    Membership& group;
  };

  explicit Roles(const Needs& needs) : Part{Phase::role}, needs_{needs}, state_{needs.state} {}

  // Takes the configured role, once the node has loaded what it had stored. A member of a group
  // starts as a replica of nobody.
  void start();

  // Neither may be called while loading, and `demote` not within a command.
  void promote();
  void demote(std::optional<Address> primary, LinkPurpose purpose = {});
  // The primary that `replicaof` names, which `demote` may have yet to follow.
  const std::optional<Address>& configured_primary() const;
  void configure_primary(std::optional<Address> primary);
  // It is called whenever a primary becomes a replica.
  void on_demotion(Task task) { on_demotion_.push_back(std::move(task)); }

  // Looks at the lease, for the batch of commands that is about to run.
  RoleRestrictions check_restrictions(SteadyTime now);

  SteadyTime advance(SteadyTime now) override;
  Status reconfigure() override;

 private:
  SteadyTime advance_primary(SteadyTime now);

  Needs needs_;
  RoleState& state_;
  std::vector<Task> on_demotion_;
};

}  // namespace mayfly
