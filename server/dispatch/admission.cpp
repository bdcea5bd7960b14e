#include "server/dispatch/admission.h"

#include <algorithm>
#include <utility>

#include "common/info.h"
#include "common/settings/settings.h"
#include "persistence/storage_state.h"
#include "primary/evictor.h"
#include "primary/feeds.h"
#include "server/roles/roles.h"

namespace mayfly {

// The pauses and the lease come first, since they decide whether the node may delete expired keys.
void Admission::refresh() {
  now_ = needs_.clock.steady();
  needs_.pauses.refresh(now_);
  const RoleRestrictions restrictions = needs_.roles.check_restrictions(now_);
  access_ = {needs_.clock.now(), needs_.role.may_delete() ? ExpiredKeys::reap : ExpiredKeys::hide};

  write_refusal_ =
      restrictions.write_refusal.empty() ? write_refusal() : restrictions.write_refusal;
  read_refusal_ = restrictions.read_refusal;
  suspect_flags_ = (needs_.settings.eviction.maxmemory > 0 ? kDenyOom : 0) |
                   (write_refusal_.empty() ? 0 : kWrite) | (read_refusal_.empty() ? 0 : kReadOnly);
  required_flags_ = (needs_.role.loading() ? kLoading : 0) | (restrictions.stale ? kStale : 0);

  // Writers wait for a disk that is behind, unless they are going to be refused anyway.
  const bool congested = needs_.storage.congested || needs_.snapshots.congested();
  const bool writes_wait = paused() != Pause::none || (congested && write_refusal_.empty());
  waiting_flags_ = writes_wait ? kWrite | kMayReplicate : 0;
}

std::string_view Admission::write_refusal() const {
  if (!needs_.storage.refusal.empty()) return needs_.storage.refusal;
  const auto& settings = needs_.settings.replication;
  const bool needs_replicas =
      settings.min_replicas_to_write > 0 && settings.min_replicas_max_lag > 0s;
  if (needs_replicas &&
      std::cmp_less(needs_.feeds.count_healthy(now_), settings.min_replicas_to_write)) {
    return "NOREPLICAS Not enough good replicas to write.";
  }
  return {};
}

std::string_view Admission::examine(CommandFlags flags) {
  if ((required_flags_ & ~flags & kLoading) != 0)
    return "LOADING Redis is loading the dataset in memory";
  if ((flags & suspect_flags_ & kWrite) != 0) return write_refusal_;
  if ((flags & suspect_flags_ & kReadOnly) != 0) return read_refusal_;
  if ((required_flags_ & ~flags & kStale) != 0) {
    return "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.";
  }
  if (access_.expired == ExpiredKeys::reap && !needs_.evictor.make_room(access_.now)) {
    return "OOM command not allowed when used memory > 'maxmemory'.";
  }
  return {};
}

SteadyTime Admission::advance(SteadyTime /*now*/) {
  refresh();
  return needs_.pauses.next_end();
}

void Admission::report(Info& info) {
  constexpr std::string_view kNames[] = {"none", "write", "all"};
  info.section(Section::clients).text("paused_actions", kNames[static_cast<int>(paused())]);
}

}  // namespace mayfly
