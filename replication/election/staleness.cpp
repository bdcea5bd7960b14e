// The bound on what an asynchronous group can lose in a failover.
//
// The lease says that a majority hears the primary, and not that anybody has its writes. So each
// heartbeat carries a floor: where the primary's log ended `failover-max-loss` ago. No member votes
// for a candidate below the highest floor that it has heard. The voters of any election include one
// of those who last renewed the lease, so the winner lacks only writes made since that floor.
#include <algorithm>

#include "replication/election/election.h"

namespace mayfly::election {
namespace {

// With no bound set, this is still how far behind a healthy member may be.
constexpr Milliseconds kUsualMaxLoss = 5s;
// The log's end is noted at most this many times in the span of the bound.
constexpr int kMostPastEnds = 200;

}  // namespace

void Election::note_own_end() {
  const Duration span = max_loss_ == 0ms ? kUsualMaxLoss : max_loss_;
  const LogPosition end = rank().position;
  if (past_ends_.empty() || (end != past_ends_.back().position &&
                             now_ >= past_ends_.back().time + span / kMostPastEnds)) {
    // What a member held at its start may be of any age.
    past_ends_.push_back({past_ends_.empty() ? kLongAgo : now_, end});
  }
  while (past_ends_.size() > 1 && past_ends_[1].time + span <= now_) past_ends_.pop_front();

  // In quorum mode, what a majority lacks was never acknowledged, so no floor is needed.
  if (role_ == RaftRole::leader && term_is_open_ && !profile_.quorum) {
    if (max_loss_ != 0ms) floor_ = std::max(floor_, aged_end());
  }

  // A member that holds the floor enforces it by Raft's own rule, so only a stale one records it.
  if (!stale()) {
    recorded_floor_ = {};
  } else if (now_ >= floor_recorded_at_ + group_.timeout || recorded_floor_ == LogPosition{}) {
    recorded_floor_ = floor_;
    floor_recorded_at_ = now_;
  }
}

LogPosition Election::aged_end() const {
  return past_ends_.empty() ? LogPosition{} : past_ends_.front().position;
}

void Election::raise_floor(const Report& peer) {
  if (peer.identity.group == identity_.group || !identity_.has_group()) {
    floor_ = std::max(floor_, peer.floor);
  }
}

// Waiting is of use only while an absent member might hold more than those who are present.
LogPosition Election::least_to_stand() const {
  if (forced()) return {};
  if (!hears_everyone()) return floor_;
  Rank best = rank();
  for (MemberId id = 0; id < group_.size(); ++id) {
    const Report& peer = peers_[id].report;
    if (group_.votes(id) && !of_another_group(peer)) best = std::max(best, peer.rank);
  }
  return std::min(floor_, best.position);
}

}  // namespace mayfly::election
