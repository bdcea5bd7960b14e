// How a member grants votes, and how it campaigns for them.
#include <algorithm>
#include <tuple>

#include "replication/election/election.h"

namespace mayfly::election {
namespace {

// Each failed candidacy lasts a timeout longer, up to this many, so that slow disks can finish one.
constexpr int kMaxPatience = 8;

}  // namespace

bool Election::would_vote_for(const Message& request) const {
  const Report& candidate = request.sender;
  if (role_ == RaftRole::leader || now_ < promised_until_) return false;
  if (of_another_group(candidate) || former_members_are_running()) return false;
  // A release that knows no versions of the roster cannot be a member of one that has changed.
  if (candidate.version > 1 && request.roster.version < group_.roster.version) return false;
  return candidate.rank >= rank() && candidate.rank.position >= least_to_stand();
}

void Election::consider_pre_vote(const Message& request) {
  if (!would_vote_for(request)) return;
  answer(request, Kind::pre_vote);

  // This member makes way for a better candidate, to avoid a split vote. It does not do so every
  // time, since that candidate may be unable to win.
  if (role_ == RaftRole::candidate || now_ < next_yield_ || !is_preferred(request.from)) return;
  if (role_ == RaftRole::pre_candidate) become(RaftRole::follower);
  hold_back(2 * beat());
  next_yield_ = now_ + 2 * group_.timeout;
}

void Election::consider_vote(const Message& request) {
  // A rival in the same term: the vote may be split, so do not wait long.
  if (role_ == RaftRole::candidate) candidacy_end_ = std::min(candidacy_end_, now_ + beat());

  const std::string& candidate = group_.members[request.from];
  if (!would_vote_for(request) || (!vote_.empty() && vote_ != candidate)) return;
  if (role_ != RaftRole::follower) become(RaftRole::follower);
  vote_ = candidate;
  // This vote may help to begin an incarnation. If the member then became intact under the old
  // primary's stream, it could help to elect a rival that the new incarnation would overwrite.
  recovery_target_.reset();
  hold_back(group_.timeout);
  answer(request, Kind::vote);
}

bool Election::may_serve(MemberId id) const {
  const Report& peer = peers_[id].report;
  return group_.votes(id) && in_contact(id) && peer.profile.priority != 0 && !peer.stalled &&
         !peer.leaving;
}

// Whether that member should campaign before this one.
bool Election::is_preferred(MemberId id) const {
  const Report& peer = peers_[id].report;
  if (!may_serve(id) || peer.cut_off || peer.health == Health::termless) return false;
  if (of_another_group(peer)) return false;
  if (peer.rank != rank()) return peer.rank > rank();
  return profile_.priority == 0 || leaving_ != Leaving::no ||
         std::tuple{peer.health, peer.unfit, peer.profile.priority, id} <
             std::tuple{health_, unfit(), profile_.priority, group_.self};
}

// Members take turns, the most advanced first, so the first try is nearly always the only one.
SteadyTime Election::time_to_campaign() const {
  if (health_ == Health::termless || !votes() || stalled() || former_members_are_running())
    return kNever;
  if (rank().position < least_to_stand()) return kNever;
  const SteadyTime free_at = std::max(quiet_until_, promised_until_);
  const auto ahead = count_peers([&](MemberId id) { return is_preferred(id); });
  if (profile_.priority != 0) {
    // Even the first in line waits a moment, for the others' promises to end.
    return free_at + beat() / 8 + 2 * beat() * static_cast<int>(ahead);
  }
  const bool needed = ahead == 0 && count_peers([&](MemberId id) { return may_serve(id); }) > 0;
  return needed ? free_at + 4 * beat() : kNever;
}

void Election::hold_back(Duration wait) { quiet_until_ = std::max(quiet_until_, now_ + wait); }

void Election::campaign() {
  if (role_ == RaftRole::follower) {
    const bool is_successor =
        successor_ == group_.self && ended_ == term_ && health_ != Health::termless && votes();
    if (is_successor && now_ >= promised_until_) {
      become_candidate();
    } else if (now_ >= time_to_campaign()) {
      become(RaftRole::pre_candidate);
    }
  }
  if (role_ == RaftRole::pre_candidate) {
    if (time_to_campaign() == kNever) return become(RaftRole::follower);
    if (victory() != Victory::none) become_candidate();
  }
  if (role_ != RaftRole::candidate) return;
  // The candidacy's time starts only once the ballot is saved, since no request leaves before.
  if (!vote_is_saved()) {
    candidacy_end_ = now_ + group_.timeout * candidacies_;
  } else if (const Victory won = victory(); won != Victory::none) {
    become_leader(won);
  } else if (now_ >= candidacy_end_) {
    become(RaftRole::follower);
    hold_back(beat() * static_cast<int>(random_.below(64)) / 64);
  }
}

void Election::become_candidate() {
  raise_term(Term{number_of(term_) + 1});
  vote_ = group_.own_name();
  candidacies_ = std::min(candidacies_ + 1, kMaxPatience);
  become(RaftRole::candidate);
}

Election::Victory Election::victory() const {
  const auto backs = [&](MemberId id) { return now_ < peers_[id].backs_until; };
  const auto intact =
      count_peers([&](MemberId id) { return now_ < peers_[id].intact_backs_until; });
  if (intact + (health_ == Health::intact ? 1 : 0) >= group_.majority())
    return Victory::by_intact_majority;

  // The votes of recovering members prove only that this is the most advanced of those who voted.
  const std::size_t backers = count_peers(backs) + 1;
  if (backers == group_.roster.voters()) return Victory::by_last_resort;
  const bool all_present_voted =
      count_peers([&](MemberId id) { return in_contact(id) && !backs(id); }) == 0;
  return forced() && backers >= group_.majority() && all_present_voted ? Victory::by_last_resort
                                                                       : Victory::none;
}

}  // namespace mayfly::election
