// A clean stop: let the replicas catch up, store what should be stored, and only then end.
#pragma once

#include <optional>

#include "common/part.h"
#include "persistence/persistence.h"

namespace mayfly {

class Feeds;
class Membership;
class Pauses;
class ReplicaPings;
class ReplyGate;
class RoleState;

class Shutdown final : public Part {
 public:
  struct Manner {
    FinalSave save = FinalSave::if_configured;
    bool now = false;    // Without waiting for replicas.
    bool force = false;  // Even if saving fails.
  };

  struct Needs {
    const Clock& clock;
    const RoleState& role;
    const ReplicationLog& repl_log;
    Persistence& persistence;
    const Feeds& feeds;
    ReplicaPings& pings;
    ReplyGate& gate;
    Pauses& pauses;
    Membership& group;
    std::function<void(Status)> stop_node;
  };

  explicit Shutdown(Needs needs) : Part{Phase::upkeep}, needs_{std::move(needs)} {}

  // If saving fails, the node logs why and goes on serving.
  void begin(Manner manner);
  // Returns whether there was one to abort.
  bool abort();

  bool under_way() const { return manner_.has_value(); }
  bool done() const { return done_; }

  SteadyTime advance(SteadyTime now) override;

 private:
  void start_handing_over();
  bool replicas_have_everything();
  bool would_lose_writes() const;
  SteadyTime wait_for_a_successor(SteadyTime now);

  Needs needs_;
  std::optional<Manner> manner_;
  SteadyTime began_at_{};
  SteadyTime patience_end_{};
  bool done_ = false;
};

}  // namespace mayfly
