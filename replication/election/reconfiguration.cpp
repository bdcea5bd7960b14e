// How the roster changes while the group runs, one member at a time.
//
// This is MongoDB's logless reconfiguration (Schultz and others, OPODIS 2021). The roster is not in
// the log. Every message carries its sender's, a member takes any later one that it hears of, and
// nobody votes for a candidate that has an earlier one.
//
// Majorities of two rosters that differ by one voter always share a member. So it is enough that no
// roster two changes back can elect or lose anything, and a change may begin only once the present
// roster is settled: a majority of it has saved it in this term, and holds all that was committed
// before it.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/hash.h"
#include "common/text.h"
#include "replication/election/election.h"

namespace mayfly::election {
namespace {

std::uint64_t digest_of_list(const Roster& roster) { return hash_bytes(roster.text(), 0); }

}  // namespace

// `failover-peers` only seeds the roster. A list that was never this member's seed or roster is an
// edit, which starts the group afresh with that list.
void Election::resume_roster(const Start& start) {
  if (!start.ballot || start.ballot->member != group_.own_name() || !start.ballot->kept) return;
  const KeptRoster& kept = *start.ballot->kept;
  if (seed_.members == kept.seed.members || seed_.members == kept.roster.members ||
      std::ranges::count(kept.past_lists, digest_of_list(seed_)) > 0) {
    founder_port_ = kept.founder_port;
    past_lists_ = kept.past_lists;
    take_roster(kept.roster);
  } else {
    before_edit_ = kept;
    former_member_heard_at_ = now_;  // Until it has listened for a while, they may be running.
  }
}

void Election::trust_roster() { before_edit_.reset(); }

Status Election::check_sender(const Message& message) const {
  const Roster& theirs = message.roster;
  if (message.group != group_.name) {
    return Error{fmt::format("a peer is in the group '{}', not '{}'", printable(message.group),
                             group_.name)};
  }
  if (std::max({message.from, message.to, message.sender.successor.value_or(0)}) >=
      theirs.members.size()) {
    return Error{"a peer names a member that is not in the list"};
  }
  if (theirs.members != group_.roster.members && !may_follow_changes_of(message)) {
    return Error{fmt::format("a peer lists the members '{}', not '{}'",
                             printable(theirs.text(), 512), group_.roster.text())};
  }
  if (message.receiver_name() != group_.own_name()) {
    return Error{fmt::format("{} reached {} at the address of {}", message.sender_name(),
                             group_.own_name(), printable(message.receiver_name()))};
  }
  if (message.sender_name() == group_.own_name()) {
    return Error{"another node claims to be " + group_.own_name()};
  }
  return {};
}

// Whether the sender's list differs from this member's by changes that a leader made, or by a
// newcomer. Otherwise somebody has edited `failover-peers`, and the two share no majority.
bool Election::may_follow_changes_of(const Message& message) const {
  const Report& sender = message.sender;
  if (before_edit_ || of_another_group(sender) || sender.version == 1) return false;
  const bool listed = group_.find(message.sender_name()).has_value();
  if (message.kind == Kind::not_listed && health_ == Health::termless) return true;
  if (!listed && sender.health == Health::termless && roster_settled_) return true;
  if (listed && sender.health != Health::termless && !message.roster.has_had_a_leader()) {
    return false;
  }
  return message.roster.version.changes > 0 || group_.roster.version.changes > 0;
}

// Takes the sender's roster if that is the later. Returns whether the message is then between two
// members, and if so gives its sender and successor the ids that they have here.
bool Election::compare_rosters(Message& message) {
  const Roster& theirs = message.roster;
  if (message.kind == Kind::not_listed && !group_.roster.has_had_a_leader() &&
      health_ == Health::termless) {
    unlisted_at_ = now_;
    return false;
  }
  if (!of_another_group(message.sender)) {
    if (theirs.version > group_.roster.version) {
      if (role_ == RaftRole::leader) step_down(std::nullopt);
      // The edit has only caught up with changes that the group made while this member was away.
      if (theirs.version.changes > 0) trust_roster();
      take_roster(theirs);
    }
    if (theirs == group_.roster) roster_settled_ |= message.sender.roster_settled;
  }
  if (message.kind == Kind::not_listed || group_.has_removed_self()) return false;
  const auto from = group_.find(message.sender_name());
  if (!from) {
    answer_unlisted(message);
    return false;
  }
  message.from = *from;
  auto& successor = message.sender.successor;
  if (successor) successor = group_.find(theirs.members[*successor]);
  return true;
}

// A member that has heard of its removal votes no more. So it is told only once no leader can undo
// that, or the roster before could be left with too few to elect.
void Election::answer_unlisted(const Message& message) {
  const std::string& name = message.sender_name();
  const auto is_for_it = [&](const Message& waiting) { return waiting.unlisted == name; };
  if (!roster_settled_ || std::ranges::any_of(outbox_, is_for_it)) return;
  outbox_.push_back({.kind = Kind::not_listed,
                     .group = group_.name,
                     .roster = group_.roster,
                     .from = group_.self,
                     .sender = report(),
                     .unlisted = name});
}

void Election::take_roster(Roster roster) {
  const Group before = group_;
  group_.set_roster(std::move(roster));
  roster_settled_ = false;
  unlisted_at_ = broadcast_at_ = kLongAgo;
  if (group_.roster.version.changes == before.roster.version.changes &&
      group_.members == before.members && group_.roster.newcomers == before.roster.newcomers) {
    return;
  }

  const std::uint64_t past = digest_of_list(before.roster);
  std::erase(past_lists_, past);
  if (past_lists_.size() == kMaxPastLists) past_lists_.erase(past_lists_.begin());
  past_lists_.push_back(past);

  std::vector<Peer> peers(group_.size());
  for (MemberId id = 0; id < group_.size(); ++id) {
    if (const auto old = before.find(group_.members[id])) peers[id] = std::move(peers_[*old]);
  }
  peers_ = std::move(peers);
  for (std::optional<MemberId>* member : {&leader_, &successor_, &handover_.successor}) {
    if (*member) *member = group_.find(before.members[**member]);
  }
  if (group_.has_removed_self()) leader_.reset();
  // The votes so far were given to a candidate with another roster.
  if (role_ != RaftRole::leader && role_ != RaftRole::follower) become(RaftRole::follower);
}

// A leader's part of a step.
void Election::advance_roster() {
  const Roster& roster = group_.roster;
  const auto has_saved_it = [&](MemberId id) {
    const Peer& peer = peers_[id];
    return peer.saved_roster == roster.version && peer.report.health == Health::intact;
  };
  if (!roster_settled_ && local_.caught_up_roster == roster.version && report().roster_saved &&
      count_peers(has_saved_it) + 1 >= roster.majority()) {
    roster_settled_ = true;
  }

  if (roster.newcomers.none()) return level_mark_.reset();
  if (!level_mark_ || now_ >= level_mark_->time + group_.timeout) {
    level_mark_ = {now_, local_.rank.position};
  }
  for (MemberId id = 0; id < group_.size() && may_change_roster(); ++id) {
    if (group_.votes(id) || !is_level(id)) continue;
    Roster next = roster.with_a_vote_for(id);
    if (could_serve_under(next)) take_roster(std::move(next));
  }
}

bool Election::is_level(MemberId newcomer) const {
  const Report& peer = peers_[newcomer].report;
  return now_ < peers_[newcomer].intact_backs_until && peer.health == Health::intact &&
         peer.rank.position >= level_mark_->position && !peer.stalled && !peer.leaving &&
         !peer.faults.has(Fault::syncing) && !peer.faults.has(Fault::cannot_write);
}

Status Election::may_change_roster() const {
  if (now_ >= lease_end()) return Error{"this member is not the primary"};
  if (handover_state_ == HandoverState::waiting) return Error{"a handover is in progress"};
  if (!roster_settled_) return Error{"a majority has yet to settle the last change or election"};
  return {};
}

// Whether the lease would go on under that roster.
bool Election::could_serve_under(const Roster& roster) const {
  std::size_t backers = 0;
  for (MemberId id = 0; id < group_.size(); ++id) {
    const auto place = roster.find(group_.members[id]);
    const bool backs = id == group_.self || now_ < peers_[id].intact_backs_until;
    if (place && roster.votes(*place) && backs) ++backers;
  }
  return backers >= roster.majority();
}

Status Election::add_member(std::string_view name) {
  if (Status ready = may_change_roster(); !ready) return ready;
  if (group_.find(name)) return Error{printable(name) + " is a member already"};
  const std::string old = names_of([&](MemberId id) { return peers_[id].report.version == 1; });
  if (!old.empty()) return Error{"first upgrade or remove " + old};
  auto next = group_.roster.with_newcomer(name);
  if (!next) return next.error();
  take_roster(std::move(*next));
  return {};
}

Status Election::remove_member(std::string_view name) {
  if (Status ready = may_change_roster(); !ready) return ready;
  const auto member = group_.find(name);
  if (!member) return Error{printable(name) + " is not one of " + group_.roster.text()};
  if (member == group_.self) return Error{"the primary must hand over before it is removed"};
  const std::string old =
      names_of([&](MemberId id) { return id != member && peers_[id].report.version == 1; });
  if (!old.empty()) return Error{"first upgrade " + old};
  Roster next = group_.roster.without(*member);
  if (!could_serve_under(next)) {
    return Error{fmt::format("without {}, too few working members would be left for a majority",
                             group_.members[*member])};
  }
  take_roster(std::move(next));
  return {};
}

}  // namespace mayfly::election
