#include "server/roles/planned_failover.h"

#include "common/log.h"
#include "primary/feeds.h"
#include "primary/replica_pings.h"
#include "primary/reply_gate.h"
#include "server/roles/roles.h"

namespace mayfly {

Status PlannedFailover::begin(FailoverPlan plan) {
  if (needs_.feeds.empty()) return Error{"ERR FAILOVER requires connected replicas."};
  if (plan.successor) {
    const Feed* successor = nullptr;
    needs_.feeds.for_each([&](const Feed& feed) {
      if (feed.hello().address == *plan.successor) successor = &feed;
    });
    if (successor == nullptr) return Error{"ERR FAILOVER target HOST and PORT is not a replica."};
    if (successor->stage() != Feed::Stage::streaming) {
      return Error{"ERR FAILOVER target replica is not online."};
    }
  }
  plan_ = std::move(plan);
  stage_ = Stage::catching_up;
  needs_.pauses.pause(PauseReason::failover, Pause::writes);
  needs_.pings.ask_for_acknowledgements();
  return {};
}

void PlannedFailover::abort(std::string_view why) {
  log::warning("The failover is off: {}", why);
  if (stage_ == Stage::handing_over) needs_.roles.promote();
  end();
}

std::string_view PlannedFailover::state() const {
  constexpr std::string_view kNames[] = {"no-failover", "waiting-for-sync", "failover-in-progress"};
  return kNames[static_cast<int>(stage_)];
}

SteadyTime PlannedFailover::advance(SteadyTime now) {
  if (stage_ == Stage::none) return kNever;
  if (stage_ == Stage::handing_over) {
    if (needs_.replica.accepted()) {
      end();
    } else if (!needs_.replica.last_failure().empty()) {
      abort(std::string{needs_.replica.last_failure()});
    }
    return under_way() ? kNever : now;
  }

  std::optional<Address> successor;
  const Offset last = needs_.repl_log.offset();
  needs_.feeds.for_each([&](const Feed& feed) {
    const Address& address = feed.hello().address;
    if (feed.applied() == last && address == plan_.successor.value_or(address)) successor = address;
  });
  if (!successor || !needs_.gate.is_caught_up()) {
    if (now < plan_.deadline) return plan_.deadline;
    if (!plan_.force) {
      abort("no replica caught up in time");
      return now;
    }
    successor = plan_.successor;
  }
  stage_ = Stage::handing_over;
  needs_.roles.configure_primary(successor);
  needs_.roles.demote(successor, {.hands_over = true});
  return now;
}

void PlannedFailover::end() {
  stage_ = Stage::none;
  needs_.pauses.unpause(PauseReason::failover);
}

}  // namespace mayfly
