#include "server/roles/shutdown.h"

#include <utility>

#include "common/log.h"
#include "primary/feeds.h"
#include "primary/replica_pings.h"
#include "primary/reply_gate.h"
#include "replication/election/election.h"
#include "server/group/membership.h"
#include "server/roles/role_state.h"

namespace mayfly {
namespace {

constexpr auto kPatience = 10s;

}  // namespace

// The last dump is prepared before the pause, since a paused node may not remove expired keys.
void Shutdown::begin(Manner manner) {
  if (!manner_) {
    log::notice("Shutting down");
    began_at_ = needs_.clock.steady();
    patience_end_ = began_at_ + kPatience;
    needs_.persistence.prepare_to_finish(manner.save);
    needs_.pauses.pause(PauseReason::shutdown, Pause::writes);
    if (!manner.now) start_handing_over();
  }
  manner_ = manner;
  if (needs_.group.is_member()) {
    using enum election::Leaving;
    const bool stored = !manner.now && needs_.persistence.keeps_data(manner.save);
    needs_.group.set_leaving(stored ? with_its_data_stored : without_its_data);
  }
}

bool Shutdown::abort() {
  needs_.pauses.unpause(PauseReason::shutdown);
  needs_.group.set_leaving(election::Leaving::no);
  return std::exchange(manner_, std::nullopt).has_value();
}

void Shutdown::start_handing_over() {
  needs_.pings.ask_for_acknowledgements();
  if (!needs_.group.is_member() || !needs_.role.is_primary()) return;
  if (const Status begun = needs_.group.hand_over({}); !begun) {
    log::notice("Leaving without a handover: {}", begun.error().message);
  }
}

// A primary that has handed over stays until its successor has won, which may take its vote.
bool Shutdown::replicas_have_everything() {
  if (needs_.group.handing_over()) return false;
  // With a failing AOF the gate would never catch up.
  if (!needs_.role.is_primary() || needs_.persistence.state().aof_failing) return true;
  bool level = true;
  needs_.feeds.for_each([&](const Feed& feed) {
    if (feed.applied() && *feed.applied() < needs_.repl_log.offset()) level = false;
  });
  return level && needs_.gate.is_caught_up();
}

// A primary that stores its data may leave, since the others then wait for it to come back.
bool Shutdown::would_lose_writes() const {
  if (!needs_.group.is_member() || manner_->now || manner_->force ||
      manner_->save == FinalSave::never)
    return false;
  return !needs_.persistence.keeps_data(manner_->save) && needs_.group.holds_the_only_copy();
}

// Writes are paused, so a member that has a link will catch up, however long its full sync takes.
SteadyTime Shutdown::wait_for_a_successor(SteadyTime now) {
  // Only links from the first moments count, so that syncs which keep failing do not hold it.
  needs_.feeds.for_each([&](const Feed& feed) {
    if (feed.hello().member.empty() || feed.since() > began_at_ + kPatience) return;
    patience_end_ = std::max(patience_end_, now + 2s);
  });
  if (now >= patience_end_) {
    log::error(
        "Not shutting down: this primary stores nothing, and no member has caught up with it. "
        "SHUTDOWN SAVE would keep the data, and SHUTDOWN NOSAVE would lose what the others lack");
    abort();
    return now;
  }
  if (!needs_.group.handing_over()) static_cast<void>(needs_.group.hand_over({}));
  return now + 5ms;
}

SteadyTime Shutdown::advance(SteadyTime now) {
  if (!manner_ || done_) return kNever;
  if (would_lose_writes()) return wait_for_a_successor(now);
  if (!manner_->now && !replicas_have_everything()) {
    if (now < patience_end_) return now + 5ms;
    log::warning("Not all replicas caught up before the shutdown");
  }
  if (!manner_->now && !needs_.group.may_leave() &&
      now < began_at_ + 2 * needs_.group.group().timeout) {
    return now + 2ms;
  }
  const Status stored = needs_.persistence.finish(manner_->save);
  if (!stored) log::error("The data could not be stored: {}", stored.error().message);
  if (!stored && !manner_->force) {
    log::error("Not shutting down. SHUTDOWN NOSAVE or SHUTDOWN FORCE would do so all the same");
    abort();
    return now;
  }
  if (needs_.group.holds_the_only_copy()) {
    const bool kept = stored && needs_.persistence.keeps_data(manner_->save);
    log::warning("No member has caught up with this one. {}",
                 kept ? "Start it again before you force an election"
                      : "The writes that they lack are lost");
  }
  done_ = true;
  needs_.group.retire();
  needs_.stop_node({});
  return kNever;
}

}  // namespace mayfly
