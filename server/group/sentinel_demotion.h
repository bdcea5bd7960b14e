// Closes the clients of a member that is no longer the primary, as Sentinel does. Many libraries
// ask for the primary only when they connect, and would otherwise stay with the old one for ever.
#pragma once

#include <cstdint>

#include "common/part.h"
#include "server/group/failover_plan.h"

namespace mayfly {

class Call;
class Clients;
class Membership;

// Starts a handover and replies. The caller's connection outlasts the demotion.
void ask_for_handover(Call& call, Membership& group, const FailoverPlan& plan);

// It runs after the commands that a handover had paused, so that they are first refused, which
// tells their clients that they did not happen.
class DemotedClients final : public Part {
 public:
  DemotedClients(const Membership& group, Clients& clients)
      : Part{Phase::upkeep}, group_{group}, clients_{clients} {}

  SteadyTime advance(SteadyTime now) override;

 private:
  enum class Stage : std::uint8_t { following, leading, awaiting_successor, removed };

  // Those that watch the group stay, unless this node is no longer in it.
  void close_clients();

  const Membership& group_;
  Clients& clients_;
  Stage stage_ = Stage::following;
};

}  // namespace mayfly
