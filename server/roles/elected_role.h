// Gives a member of a failover group the role that the election has chosen, and tells the election
// how the node is getting on. replication/election/exchange.h lists these duties.
#pragma once

#include <optional>

#include "common/part.h"
#include "replication/election/desired_role.h"

namespace mayfly {

class DurableOffset;
class Feeds;
class Membership;
class Pauses;
class ReplicationLog;
class ReplyGate;
class Roles;
class RoleState;
struct Settings;
struct StorageState;

class ElectedRole final : public Part {
 public:
  struct Needs {
    const Settings& settings;
    Membership& group;
    const RoleState& state;
    Roles& roles;
    ReplicationLog& repl_log;
    const StorageState& storage;
    const DurableOffset& durable;
    Feeds& feeds;
    ReplyGate& gate;
    Pauses& pauses;
  };

  explicit ElectedRole(const Needs& needs)
      : Part{Phase::election}, needs_{needs}, group_{needs.group} {}

  SteadyTime advance(SteadyTime now) override;

 private:
  void report_durability();
  void report_progress(SteadyTime now);
  void report_roster();
  void become_leader(Term term, Identity identity);
  // Each of these returns whether the earlier phases have something new to act on.
  bool take_desired_role();
  bool pause_for_handover();
  bool name_the_stream();

  Needs needs_;
  Membership& group_;
  election::Durability durability_ = election::Durability::none;
  election::RosterVersion caught_up_roster_;
  Offset last_durable_{};
  std::optional<Offset> last_gate_offset_;
  SteadyTime moved_at_{};
  Milliseconds stall_limit_ = election::kStallLimit;
  bool paused_ = false;
};

}  // namespace mayfly
