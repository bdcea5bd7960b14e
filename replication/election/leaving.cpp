// How members shut down without losing a write, in whatever order they stop and start.
//
// In quorum mode a majority has every write, so nothing here is needed. In async mode, those who
// stop first could come back first, and elect one of themselves. So a member says that it is
// leaving, and the leader's lease stops resting on it at once. If that ends the lease, or the
// leader itself is leaving, the floor rises to the end of the leader's log. The member stays until
// it has heard as much. It then holds every write, or records that it must not stand until it does.
#include <algorithm>
#include <utility>

#include "replication/election/election.h"

namespace mayfly::election {

void Election::set_leaving(Leaving leaving) {
  if (std::exchange(leaving_, leaving) == leaving) return;
  leader_saw_leaving_ = false;
  broadcast_at_ = kLongAgo;
}

// The caller reads the log's end and ends the lease in one step, so no write comes between them.
void Election::let_members_leave() {
  if (profile_.quorum || !term_is_open_) return;
  bool any_leaves = false;
  for (MemberId id = 0; id < group_.size(); ++id) {
    if (!backs_no_lease(id)) continue;
    peers_[id].intact_backs_until = kLongAgo;
    any_leaves |= in_contact(id);
  }
  const bool lease_has_ended = served_term_ == term_ && now_ >= lease_end();
  if (leaving_ == Leaving::with_its_data_stored || (any_leaves && lease_has_ended)) {
    floor_ = std::max(floor_, rank().position);
  }
}

std::uint64_t Election::seen_leaving() const {
  std::uint64_t bits = 0;
  for (MemberId id = 0; id < group_.size(); ++id) {
    if (peers_[id].report.leaving) bits |= std::uint64_t{1} << id;
  }
  return bits;
}

bool Election::backs_no_lease(MemberId id) const {
  return !profile_.quorum && peers_[id].report.leaving;
}

// Whether no member could get a lease once this one has left.
bool Election::too_few_stay() const {
  const auto stays = [&](MemberId id) { return in_contact(id) && !peers_[id].report.leaving; };
  return leaving_ != Leaving::no && count_peers(stays) < group_.majority();
}

bool Election::may_leave() const {
  const auto leader = live_leader();
  if (!leader || leader == group_.self) return true;
  const Report& theirs = peers_[*leader].report;
  return theirs.version == 1 || theirs.profile.quorum || (leader_saw_leaving_ && !stale());
}

}  // namespace mayfly::election
