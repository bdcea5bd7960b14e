#include "server/roles/member_condition.h"

#include "common/settings/settings.h"
#include "common/shared_clock.h"
#include "persistence/storage_state.h"
#include "replica/replica.h"
#include "replication/election/exchange.h"
#include "server/access/access_control.h"
#include "server/group/membership.h"
#include "store/keyspace.h"

namespace mayfly {

MemberCondition::MemberCondition(const Needs& needs) : Part{Phase::election}, needs_{needs} {
  pass_on_users();
}

SteadyTime MemberCondition::advance(SteadyTime now) {
  if (!needs_.group.joined()) return kNever;
  election::Condition condition = told_;
  condition.linked = needs_.replica.stage() == Replica::Stage::streaming;
  condition.can_write = needs_.storage.refusal.empty();
  if (now >= next_inspection_) {
    next_inspection_ = now + 50ms;
    pass_on_users();
    inspect(condition);
  }
  if (std::exchange(told_, condition) != condition) {
    needs_.group.exchange().set_condition(condition);
    needs_.group.wake_election();
  }
  return kNever;
}

void MemberCondition::pass_on_users() {
  const AccessControl& access = needs_.access;
  if (std::exchange(users_revision_, access.revision()) == access.revision()) return;
  needs_.group.set_users_digest(digest_of(access.users()));
}

// Links that are open prove nothing about the next one. So the member tries its own password on its
// own users, which are the group's unless it has that fault too.
void MemberCondition::inspect(election::Condition& condition) const {
  const Settings& settings = needs_.keyspace.settings();
  condition.can_log_in = needs_.access.admits_member(settings.replication.masteruser,
                                                     settings.replication.masterauth) &&
                         (!settings.tls.replication || needs_.certificate_is_current());
  const std::int64_t limit = settings.eviction.maxmemory;
  condition.over_maxmemory = limit > 0 && std::cmp_greater(needs_.keyspace.used_memory(), limit);
  condition.wrong_clock = std::chrono::abs(needs_.clock.skew()) > SharedClock::kTolerance;
}

}  // namespace mayfly
