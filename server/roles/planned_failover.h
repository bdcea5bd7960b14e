// FAILOVER outside a failover group: pause writes, let a replica catch up, and swap roles with it.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/part.h"
#include "server/group/failover_plan.h"

namespace mayfly {

class Feeds;
class Pauses;
class Replica;
class ReplicaPings;
class ReplicationLog;
class ReplyGate;
class Roles;

class PlannedFailover final : public Part {
 public:
  struct Needs {
    Roles& roles;
    const Replica& replica;
    const ReplicationLog& repl_log;
    const Feeds& feeds;
    ReplicaPings& pings;
    ReplyGate& gate;
    Pauses& pauses;
  };

  explicit PlannedFailover(const Needs& needs) : Part{Phase::upkeep}, needs_{needs} {}

  // The error is a whole error reply.
  Status begin(FailoverPlan plan);
  void abort(std::string_view why);

  bool under_way() const { return stage_ != Stage::none; }
  // As INFO's master_failover_state.
  std::string_view state() const;

  SteadyTime advance(SteadyTime now) override;

 private:
  enum class Stage : std::uint8_t { none, catching_up, handing_over };

  void end();

  Needs needs_;
  Stage stage_ = Stage::none;
  FailoverPlan plan_;
};

}  // namespace mayfly
