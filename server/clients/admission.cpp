#include "server/clients/admission.h"

#include <algorithm>
#include <utility>

#include "common/info.h"
#include "common/settings/settings.h"
#include "primary/evictor.h"
#include "primary/feeds.h"
#include "server/node.h"
#include "server/persistence/persistence.h"
#include "server/roles/roles.h"

namespace mayfly {

Admission::Admission(Node& node) : node_{node}, evictor_{node.roles().evictor()} {}

void Admission::refresh() {
  now_ = node_.clock().steady();
  pause_ = Pause::none;
  for (Pausing& pausing : pauses_) {
    if (now_ >= pausing.until) pausing = {};
    pause_ = std::max(pause_, pausing.pause);
  }
  Roles& roles = node_.roles();
  const RoleRestrictions restrictions = roles.assess(now_);
  access_ = {node_.clock().now(), roles.may_delete() ? ExpiredKeys::reap : ExpiredKeys::hide};

  const auto& storage = node_.persistence().condition();
  write_refusal_ =
      restrictions.write_refusal.empty() ? write_refusal() : restrictions.write_refusal;
  read_refusal_ = restrictions.read_refusal;
  refused_ = (node_.settings().eviction.maxmemory > 0 ? kDenyOom : 0) |
             (write_refusal_.empty() ? 0 : kWrite) | (read_refusal_.empty() ? 0 : kReadOnly);
  required_ = (roles.loading() ? kLoading : 0) | (restrictions.stale ? kStale : 0);
  waiting_ = pause_ == Pause::none ? 0 : kWrite | kMayReplicate;
  if (write_refusal_.empty() && (storage.congested || node_.snapshots().congested())) {
    waiting_ |= kWrite | kMayReplicate;
  }
  held_ = restrictions.held;
}

std::string_view Admission::write_refusal() const {
  if (const auto refusal = node_.persistence().condition().refusal; !refusal.empty()) {
    return refusal;
  }
  const auto& settings = node_.settings().replication;
  const bool needs_replicas =
      settings.min_replicas_to_write > 0 && settings.min_replicas_max_lag > 0s;
  if (needs_replicas &&
      std::cmp_less(node_.feeds().count_healthy(now_), settings.min_replicas_to_write)) {
    return "NOREPLICAS Not enough good replicas to write.";
  }
  return {};
}

std::string_view Admission::examine(CommandFlags flags) {
  if ((required_ & ~flags & kLoading) != 0) return "LOADING Redis is loading the dataset in memory";
  if ((flags & refused_ & kWrite) != 0) return write_refusal_;
  if ((flags & refused_ & kReadOnly) != 0) return read_refusal_;
  if ((required_ & ~flags & kStale) != 0) {
    return "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.";
  }
  if (access_.expired == ExpiredKeys::reap && !evictor_.make_room(access_.now)) {
    return "OOM command not allowed when used memory > 'maxmemory'.";
  }
  return {};
}

void Admission::pause(PauseReason reason, Pause pause, SteadyTime until) {
  Pausing& pausing = pauses_[static_cast<std::size_t>(reason)];
  pausing = {std::max(pausing.pause, pause), std::max(pausing.until, until)};
  pause_ = std::max(pause_, pause);
}

void Admission::unpause(PauseReason reason) { pauses_[static_cast<std::size_t>(reason)] = {}; }

SteadyTime Admission::advance(SteadyTime /*now*/) {
  refresh();
  const Pausing& by_client = pauses_[static_cast<std::size_t>(PauseReason::client)];
  return by_client.pause == Pause::none ? kNever : by_client.until;
}

void Admission::report(Info& info) {
  constexpr std::string_view kNames[] = {"none", "write", "all"};
  info.section(Section::clients).text("paused_actions", kNames[static_cast<int>(pause_)]);
}

}  // namespace mayfly
