// How a member starts, and how it becomes intact again after losing its data or its ballot.
#include <algorithm>

#include "replication/election/election.h"

namespace mayfly::election {
namespace {

constexpr int kForcedTimeouts = 10;

bool holds_all_it_acknowledged(const Ballot& ballot, const Start& start) {
  // A member that was ever intact held an opening entry. If its log has no term, its data is gone.
  if (ballot.recovering || start.loaded.position.term == Term{}) return false;
  const Identity& identity = start.loaded.position.identity;
  if (identity.group != ballot.identity.group) return false;
  if (ballot.stopped_at) return start.loaded.position >= *ballot.stopped_at;
  if (!start.from_aof) return false;
  const bool same_boot = !start.boot_id.empty() && start.boot_id == ballot.boot_id;
  return ballot.durability >= (same_boot ? Durability::process : Durability::machine);
}

}  // namespace

void Election::resume(const Start& start) {
  resume_identity(start);
  resume_roster(start);
  term_ = rank().position.term;
  first_promise_ = group_.timeout;
  const auto& ballot = start.ballot;
  // A ballot is saved before its term's entries are taken, so one behind the log is an old copy.
  if (ballot && ballot->member == group_.own_name() && ballot->term >= term_) {
    term_ = ballot->term;
    vote_ = ballot->vote;
    first_promise_ = std::max(first_promise_, ballot->promise);
    // A majority of an edited roster may share no member with a majority of the old one, so what
    // this member holds proves nothing to it.
    const bool same_roster = !before_edit_;
    health_ = same_roster && holds_all_it_acknowledged(*ballot, start) ? Health::intact
                                                                       : Health::recovering;
    floor_ = recorded_floor_ = ballot->floor;
  }
  check_own_identity();
  // A member that lists only itself and has no ballot may have lost its files after the group grew.
  settled_at_ = other_voters() == 0 && health_ != Health::termless ? now_ : now_ + first_promise_;
  promised_until_ = quiet_until_ = settled_at_;
  promised_term_ = term_;
}

void Election::recover() {
  if (health_ == Health::termless && now_ >= settled_at_ && !group_.has_removed_self()) {
    if (knows_enough_terms()) {
      // `term_` is by now the highest that was heard of. An earlier run may have voted in it, so
      // the vote is recorded as used.
      vote_ = group_.own_name();
      health_ = Health::recovering;
      broadcast_at_ = kLongAgo;
      hold_back(beat());
    } else if (broadcast_at_ < settled_at_) {
      broadcast_at_ = kLongAgo;
    }
  }
  const LogPosition& end = local_.rank.position;
  if (recovery_target_ && end.identity == identity_ && end.term == recovery_target_->term &&
      end >= *recovery_target_) {
    recovery_target_.reset();
    health_ = Health::intact;
    trust_roster();
  }
}

// Only a heartbeat that comes after this can set the target.
void Election::begin_recovery() {
  if (role_ == RaftRole::leader) step_down(std::nullopt);
  if (role_ != RaftRole::follower) become(RaftRole::follower);
  if (health_ == Health::intact) health_ = Health::recovering;
  recovery_target_.reset();
  broadcast_at_ = kLongAgo;
}

// A disk that was rolled back, ballot and all, looks intact to its owner. But the other members
// remember how far it had got, and tell it.
void Election::compare_reached(const Message& message) {
  const Report& sender = message.sender;
  if (of_another_group(sender)) return;
  Reached& theirs = peers_[message.from].reached;
  if (sender.health != Health::intact) {
    theirs = {};
  } else if (sender.role != RaftRole::leader && sender.rank.position >= theirs.position) {
    // A leader is left out because it reports writes before its AOF has them.
    theirs = {sender.run, sender.rank.position};
  }
  const Reached& own = message.receiver_reached;
  if (own.run != run_ && own.position > local_.rank.position && health_ == Health::intact &&
      role_ != RaftRole::leader) {
    begin_recovery();
  }
}

bool Election::knows_enough_terms() const {
  const auto answered = [&](MemberId id) { return peers_[id].term_answer.has_value(); };
  const std::size_t witnesses = count_peers([&](MemberId id) {
    return peers_[id].term_answer.value_or(Health::termless) != Health::termless;
  });
  // The forgotten vote may have been cast under the roster before this one, or the one after. It
  // takes a majority of all the voters, without this one, to meet every majority of those too.
  if (witnesses >= group_.majority() || count_peers(answered) == other_voters()) return true;
  return forced() && count_peers(answered) + (votes() ? 1 : 0) >= group_.majority() &&
         count_peers([&](MemberId id) { return in_contact(id) && !answered(id); }) == 0;
}

Status Election::force() {
  if (why_no_primary().empty()) return Error{"the group already has a primary"};
  if (!hears_majority()) {
    return Error{"no majority is in contact: start the missing members, empty if need be"};
  }
  forced_until_ = now_ + kForcedTimeouts * group_.timeout;
  broadcast_at_ = kLongAgo;
  return {};
}

bool Election::forced() const {
  return now_ < forced_until_ ||
         count_peers([&](MemberId id) { return in_contact(id) && peers_[id].report.forced; }) > 0;
}

}  // namespace mayfly::election
