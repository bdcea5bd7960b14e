#include "server/roles/member_condition.h"

#include "common/settings/settings.h"
#include "common/shared_clock.h"
#include "persistence/storage_state.h"
#include "replica/replica.h"
#include "replication/election/exchange.h"
#include "server/group/membership.h"
#include "store/keyspace.h"

namespace mayfly {

SteadyTime MemberCondition::advance(SteadyTime now) {
  if (!needs_.group.joined()) return kNever;
  election::Condition condition = told_;
  condition.linked = needs_.replica.stage() == Replica::Stage::streaming;
  condition.can_write = needs_.storage.refusal.empty();
  if (now >= next_inspection_) {
    next_inspection_ = now + 50ms;
    inspect(condition);
  }
  if (std::exchange(told_, condition) != condition) {
    needs_.group.exchange().set_condition(condition);
    needs_.group.wake_election();
  }
  return kNever;
}

void MemberCondition::inspect(election::Condition& condition) const {
  const std::int64_t limit = needs_.keyspace.settings().eviction.maxmemory;
  condition.over_maxmemory = limit > 0 && std::cmp_greater(needs_.keyspace.used_memory(), limit);
  condition.wrong_clock = std::chrono::abs(needs_.clock.skew()) > SharedClock::kTolerance;
}

}  // namespace mayfly
