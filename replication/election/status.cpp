// The member's view of its group, and in words why it has no primary.
#include <fmt/core.h>

#include <algorithm>

#include "replication/election/election.h"

namespace mayfly::election {

std::optional<MemberId> GroupStatus::find(std::string_view name) const {
  const auto found = std::ranges::find(members, name, &MemberStatus::name);
  if (found == members.end()) return std::nullopt;
  return static_cast<MemberId>(found - members.begin());
}

GroupStatus Election::status() const {
  GroupStatus status{.group = group_.name,
                     .self = group_.self,
                     .term = term_,
                     .leader = live_leader(),
                     .lease_end = lease_end(),
                     .handover = handover_state_,
                     .why_no_primary = why_no_primary(),
                     .identity = identity_,
                     .stale = stale(),
                     .may_leave = may_leave(),
                     .roster = group_.roster,
                     .roster_settled = roster_settled_,
                     .removed = group_.has_removed_self(),
                     .unlisted = is_unlisted()};
  if (status.why_no_primary.empty()) status.primary = status.leader;
  if (now_ < refused_at_ + 4 * group_.timeout) status.refusal = refusal_;
  if (!status.primary && !status.refusal.empty()) status.why_no_primary += "; " + status.refusal;
  for (MemberId id = 0; id < group_.size(); ++id) {
    const Peer& peer = peers_[id];
    status.members.push_back(
        id == group_.self ? MemberStatus{group_.members[id], now_, true, report(), faults_of(id)}
                          : MemberStatus{group_.members[id], peer.heard_at, in_contact(id),
                                         peer.report, faults_of(id)});
  }
  return status;
}

std::string Election::why_no_primary() const {
  if (group_.has_removed_self()) {
    return "this node was removed from the group, whose members are " + group_.roster.text();
  }
  if (is_unlisted()) {
    return "this node is not a member yet, and waits for `mayflyctl member add`";
  }
  const auto leader = live_leader();
  const Report own = report();
  const auto report_of = [&](MemberId id) -> const Report& {
    return id == group_.self ? own : peers_[id].report;
  };
  if (leader && report_of(*leader).serving) return {};

  const auto present = [&](MemberId id) { return id == group_.self || in_contact(id); };
  const auto intact = [&](MemberId id) {
    return present(id) && report_of(id).health == Health::intact;
  };
  const std::string absent = names_of([&](MemberId id) { return !present(id); });
  const std::string recovering = names_of([&](MemberId id) { return present(id) && !intact(id); });
  const bool too_few_intact =
      count_peers(intact) + (votes() && intact(group_.self) ? 1 : 0) < group_.majority();

  if (const std::size_t count = count_peers(present) + (votes() ? 1 : 0);
      count < group_.majority()) {
    return fmt::format("no majority: {} of {} members in contact, {} needed; not heard from: {}",
                       count, group_.roster.voters(), group_.majority(), absent);
  }
  if (leader && report_of(*leader).profile.priority == 0) {
    return fmt::format("{} has the latest data but priority 0, and is passing it on",
                       group_.members[*leader]);
  }
  if (leader && report_of(*leader).unfit && !too_few_intact) {
    return fmt::format("{} has the latest data but is unfit to lead, and is passing it on",
                       group_.members[*leader]);
  }
  if (former_members_are_running()) {
    if (refusal_.empty())
      return "failover-peers was edited, so this member is listening for those left out";
    return fmt::format(
        "failover-peers was edited, and members with the old list ({}) are still running: stop "
        "them",
        before_edit_->roster.text());
  }
  const std::string strangers =
      names_of([&](MemberId id) { return present(id) && of_another_group(report_of(id)); });
  if (!leader && !strangers.empty()) {
    return fmt::format(
        "this member and {} have the files of different groups; empty the dir of the one that is "
        "wrong",
        strangers);
  }
  const auto may_stand = [&](MemberId id) {
    return present(id) && report_of(id).rank.position >= least_to_stand();
  };
  if (!leader && names_of(may_stand).empty()) {
    return fmt::format(
        "every member in contact lacks more of the last primary's writes than may be lost; waiting "
        "for {}, or for an operator to force an election with ELECTION FORCE",
        absent);
  }
  if (before_edit_ && !leader && !absent.empty()) {
    return fmt::format(
        "failover-peers was edited, so every member of the new list is needed; waiting for {}",
        absent);
  }
  if (too_few_intact && !leader && !absent.empty()) {
    return fmt::format(
        "too many members are new or may have lost data ({}); waiting for {}, or for an operator "
        "to force an election with ELECTION FORCE",
        recovering, absent);
  }
  if (leader && too_few_intact) {
    return fmt::format("{} was elected, and has no lease until more members recover ({})",
                       group_.members[*leader], recovering);
  }
  if (leader) {
    return fmt::format("{} was elected, and has no lease until a majority answers it",
                       group_.members[*leader]);
  }
  const auto eligible = [&](MemberId id) {
    return present(id) && report_of(id).profile.priority != 0 && !report_of(id).stalled;
  };
  if (names_of(eligible).empty()) return "every member in contact is stalled or has priority 0";
  if (now_ < settled_at_) return "this member has just started, and is listening for a primary";
  if (health_ == Health::termless) return "this member is asking the others for the term";
  if (!vote_is_saved()) return "this member is waiting for its disk to sync the ballot";
  return "an election is in progress";
}

std::string Election::names_of(FunctionRef<bool(MemberId)> test) const {
  std::string names;
  for (MemberId id = 0; id < group_.size(); ++id) {
    if (group_.votes(id) && test(id)) names += (names.empty() ? "" : ", ") + group_.members[id];
  }
  return names;
}

}  // namespace mayfly::election
