// Heartbeats, the lease that they earn, and the end of a term.
#include <algorithm>
#include <array>
#include <utility>

#include "replication/election/election.h"

namespace mayfly::election {

void Election::follow(const Message& heartbeat) {
  if (ended_ == term_) return;
  // Only a forced election can give a term two leaders. Ending the term removes both.
  if (role_ == RaftRole::leader) return step_down(std::nullopt);
  if (role_ != RaftRole::follower) become(RaftRole::follower);
  leader_ = heartbeat.from;
  candidacies_ = 0;
  forced_until_ = kLongAgo;
  promised_term_ = term_;
  promised_until_ = std::max(promised_until_, now_ + group_.timeout);
  quiet_until_ = promised_until_;

  const Report& leader = heartbeat.sender;
  // A majority of the roster elected it, so its group is this member's, whatever the files say.
  if (health_ != Health::intact || of_another_group(leader)) adopt(leader.identity);
  if (leader.serving)
    primary_profile_ = leader.version > 1 ? std::optional{leader.profile} : std::nullopt;

  leader_saw_leaving_ = heartbeat.to_run == run_ && (leader.seen_leaving >> heartbeat.to & 1) != 0;
  if (local_.rank.position.term == term_) {
    term_ends_ = leader.term_ends;
    term_ends_for_ = term_;
  }

  const LogPosition& end = leader.rank.position;
  if (end.term == term_ && end.identity.incarnation == leader.identity.incarnation) {
    term_is_open_ = true;
    if (health_ == Health::recovering && !recovery_target_ && heartbeat.to_run == run_) {
      recovery_target_ = end;
      recover();
    }
  }
  // A restart would make this member forget how far behind it is, and so lift the bound on loss.
  if (stale() && ballot_fails_) return;
  answer(heartbeat, Kind::promise);
}

void Election::become_leader(Victory victory) {
  const bool was_chosen = successor_ == group_.self && number_of(ended_) + 1 == number_of(term_);
  const LogPosition end = rank().position;
  if (std::exchange(term_ends_for_, term_) != end.term) term_ends_.clear();
  if (term_ends_.size() == kMaxTermEnds) term_ends_.erase(term_ends_.begin());
  if (end.term != Term{}) term_ends_.push_back(end);

  become(RaftRole::leader);
  if (victory == Victory::by_last_resort) begin_incarnation();
  // The winner's log is now the group's log, so the winner has nothing left to recover.
  health_ = Health::intact;
  recovery_target_.reset();
  candidacies_ = 0;
  forced_until_ = kLongAgo;
  had_lease_ = false;
  trust_roster();
  Roster own = group_.roster;
  own.version = {identity_.incarnation, term_, own.version.changes};
  take_roster(std::move(own));

  const bool makes_way =
      unfit() && !was_chosen && count_peers([&](MemberId id) { return is_fit_successor(id); }) > 0;
  caretaker_until_ = profile_.priority == 0 ? kNever : makes_way ? now_ + kStallLimit : kLongAgo;
}

void Election::lead() {
  const LogPosition& end = local_.rank.position;
  if (!term_is_open_ && end.term == term_ && end.identity == identity_) {
    term_is_open_ = true;
    broadcast_at_ = kLongAgo;
  }
  if (profile_.priority != 0 && caretaker_until_ == kNever) caretaker_until_ = kLongAgo;
  name_upgraded_group();
  let_members_leave();
  // The others send clients here only once they have heard of the lease.
  const bool has_lease = now_ < lease_end();
  if (std::exchange(had_lease_, has_lease) != has_lease) broadcast_at_ = kLongAgo;
  if (has_lease) {
    primary_profile_ = profile_;
    served_term_ = term_;
  }
  if (other_voters() == 0) return;

  // Recovering members' answers count here, since they need a leader to recover from.
  const bool unanswered =
      now_ - 2 * beat() >= std::max(backed_until(&Peer::backs_until), role_since_ + group_.timeout);
  if (unanswered) return step_down(std::nullopt);
  if (stalled()) {
    step_down(std::nullopt);
    hold_back(2 * group_.timeout);
  }
}

void Election::step_down(std::optional<MemberId> successor) {
  become(RaftRole::follower);
  end_term(term_, successor);
}

// The leader of `term` gave up its lease before it told anybody, so the promises that were made to
// it protect nothing, and the next election need not wait for them.
void Election::end_term(Term term, std::optional<MemberId> successor) {
  ended_ = term;
  successor_ = successor;
  if (promised_term_ <= term && health_ != Health::termless) promised_until_ = kLongAgo;
  if (term < term_) return;
  if (role_ != RaftRole::follower) become(RaftRole::follower);
  leader_.reset();
  quiet_until_ = now_ + (successor ? Duration{group_.timeout} : beat());
}

// The time until which a majority, counting this member, supports this member.
SteadyTime Election::backed_until(SteadyTime Peer::* backing) const {
  std::array<SteadyTime, kMaxMembers> until{};
  for (MemberId id = 0; id < group_.size(); ++id) {
    if (group_.votes(id)) until[id] = id == group_.self ? kNever : peers_[id].*backing;
  }
  const auto last = until.end() - static_cast<std::ptrdiff_t>(group_.majority());
  std::nth_element(until.begin(), last, until.end());
  return *last;
}

SteadyTime Election::lease_end() const {
  if (role_ != RaftRole::leader || is_caretaker()) return kLongAgo;
  return backed_until(&Peer::intact_backs_until);
}

std::optional<MemberId> Election::live_leader() const {
  if (role_ == RaftRole::leader) return group_.self;
  return now_ < promised_until_ ? leader_ : std::nullopt;
}

}  // namespace mayfly::election
