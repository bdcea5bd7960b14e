// A handover loses nothing: the primary pauses writes, lets its successor catch up, and steps down.
#include <fmt/core.h>

#include "replication/election/election.h"

namespace mayfly::election {

Status Election::hand_over(const HandoverRequest& request) {
  if (role_ != RaftRole::leader) return Error{"this member is not the primary"};
  if (handover_state_ == HandoverState::waiting) return Error{"a handover is already in progress"};
  if (request.force && (!request.successor || request.deadline == kNever)) {
    return Error{"a forced handover needs a successor and a deadline"};
  }
  const auto eligible = [&](MemberId id) {
    return may_serve(id) && request.successor.value_or(id) == id;
  };
  if (count_peers(eligible) == 0) {
    return Error{
        fmt::format("{} another member that is in contact, not stalled, and of a "
                    "priority other than 0, and that is not shutting down",
                    request.successor ? "the successor must be" : "a handover needs")};
  }
  handover_ = request;
  handover_state_ = HandoverState::waiting;
  ++handovers_;
  handover_began_ = now_;
  return {};
}

Status Election::abort_handover() {
  if (handover_state_ == HandoverState::electing) {
    return Error{
        "too late to abort: the successor was told to start an election, and the term is over"};
  }
  if (handover_state_ != HandoverState::waiting) return Error{"no handover is in progress"};
  handover_state_ = HandoverState::failed;
  return {};
}

// Begins the handovers that nobody asked for. If no member can take over, a later step tries again.
void Election::make_way() {
  if (is_caretaker()) return static_cast<void>(hand_over({.deadline = caretaker_until_}));
  if (local_.condition.can_write || now_ < next_making_way_) return;
  for (MemberId id = 0; id < group_.size(); ++id) {
    const Faults faults = peers_[id].report.faults;
    if (id == group_.self || !group_.votes(id) || faults.has(Fault::cannot_write) ||
        faults.has(Fault::syncing) || peers_[id].report.health != Health::intact) {
      continue;
    }
    if (hand_over({.deadline = now_ + kStallLimit})) next_making_way_ = now_ + 2 * kStallLimit;
    return;
  }
}

void Election::advance_handover() {
  if (role_ == RaftRole::leader && handover_state_ != HandoverState::waiting) make_way();
  if (handover_state_ == HandoverState::electing) {
    const auto leader = live_leader();
    const bool won = leader && leader == handover_.successor;
    if (won && (peers_[*leader].report.serving || too_few_stay())) {
      handover_state_ = HandoverState::done;
    } else if ((leader && !won) || now_ >= handover_.deadline) {
      handover_state_ = HandoverState::failed;
    }
  }
  if (handover_state_ != HandoverState::waiting) return;

  const bool late = now_ >= handover_.deadline;
  const auto successor = late && handover_.force ? handover_.successor : ready_successor();
  if (role_ == RaftRole::leader && successor) {
    step_down(successor);
    handover_ = {.successor = successor, .deadline = now_ + 2 * group_.timeout};
    handover_state_ = HandoverState::electing;
  } else if (role_ != RaftRole::leader || late) {
    handover_state_ = HandoverState::failed;
  }
}

std::optional<MemberId> Election::ready_successor() const {
  // Until writes have stopped, a member that is level now could fall behind again.
  if (!term_is_open_ || local_.paused != handovers_) return std::nullopt;
  // Unless the operator has named the successor, a fit member is worth a wait.
  const bool only_fit =
      !handover_.successor && count_peers([&](MemberId id) { return is_fit_successor(id); }) > 0;
  std::optional<MemberId> best;
  for (MemberId id = 0; id < group_.size(); ++id) {
    const Report& peer = peers_[id].report;
    if (id == group_.self || handover_.successor.value_or(id) != id || !may_serve(id)) continue;
    if (peer.health != Health::intact || peer.rank != local_.rank) continue;
    if (peers_[id].heard_at <= handover_began_) continue;  // It may have died since.
    if (only_fit && peer.unfit) continue;
    const bool no_better = !local_.condition.can_write && peer.faults.has(Fault::cannot_write);
    if (no_better && !handover_.successor && leaving_ == Leaving::no) continue;
    if (!best || peer.profile.priority < peers_[*best].report.profile.priority) best = id;
  }
  return best;
}

}  // namespace mayfly::election
