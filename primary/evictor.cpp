#include "primary/evictor.h"

#include <algorithm>

#include "common/settings/settings.h"
#include "store/keyspace.h"

namespace mayfly {

Evictor::Evictor(Keyspace& keyspace, Reaper& reaper)
    : settings_{keyspace.settings().eviction}, keyspace_{keyspace}, reaper_{reaper} {}

bool Evictor::make_room_within_limit(UnixTime now) {
  if (keyspace_.used_memory() <= limit()) {
    last_used_ = 0;
    return true;
  }
  // With nothing to evict, a write is let in only once due keys have made all the room it needs.
  const bool evicts = settings_.policy != EvictionPolicy::noeviction;
  const std::size_t target = evicts ? std::max(limit(), last_used_) : limit();
  return remove_down_to(target, now) != Outcome::out_of_victims;
}

bool Evictor::advance() {
  if (limit() == 0 || keyspace_.used_memory() <= limit()) return false;
  return remove_down_to(limit(), keyspace_.clock().now()) == Outcome::out_of_time;
}

Evictor::Outcome Evictor::remove_down_to(std::size_t target, UnixTime now) {
  using Chosen = Policy::Choice::Outcome;
  TimeBudget budget{keyspace_.clock()};
  do {
    if (!reaper_.reap_some(now, budget)) {
      const auto choice = keyspace_.policy().choose(budget);
      if (choice.outcome == Chosen::none) return Outcome::out_of_victims;
      if (choice.outcome == Chosen::victim) {
        keyspace_.remove(choice.db, *choice.entry, Cause::evicted);
      }
    }
    last_used_ = keyspace_.used_memory();
    if (last_used_ <= target) return Outcome::reached;
  } while (budget.step());
  return Outcome::out_of_time;
}

}  // namespace mayfly
