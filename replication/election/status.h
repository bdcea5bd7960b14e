// One member's view of its group, for INFO, SENTINEL, errors and the log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replication/election/message.h"

namespace mayfly::election {

enum class HandoverState : std::uint8_t {
  none,
  waiting,   // Writes are pausing, or the successor is catching up. It can still be aborted.
  electing,  // The successor is campaigning. A primary that is stopping should stay to vote.
  done,
  failed,  // It was aborted or ran out of time, or the successor did not win.
};

struct MemberStatus {
  std::string name;
  std::optional<SteadyTime> heard_at;
  bool in_contact = false;  // Heard within the timeout.
  Report report;            // Its latest report, if it was ever heard.
  Faults faults;            // It is healthy if it has none.
};

struct GroupStatus {
  std::optional<MemberId> find(std::string_view name) const;

  std::string group;
  MemberId self = 0;
  Term term{};
  std::optional<MemberId> leader;   // Elected and heard from, but perhaps without a lease.
  std::optional<MemberId> primary;  // The leader if it holds the lease: where to send clients.
  SteadyTime lease_end = kLongAgo;  // The end of this member's own lease.
  HandoverState handover = HandoverState::none;  // The latest one that this member began.
  std::vector<MemberStatus> members;             // By id, this one included.
  std::string why_no_primary;                    // One line; empty if there is a primary.
  std::string refusal;                           // Why a peer was lately refused, or empty.
  Identity identity;
  bool stale = false;      // This member lacks too much to stand for election.
  bool may_leave = false;  // If it is shutting down, it need not wait for the leader any longer.
  Roster roster;
  bool roster_settled = false;  // No later leader can undo it, so the next change may begin.
  bool removed = false;         // This member has been taken off the roster.
  bool unlisted = false;  // It is a newcomer, and the group has said that it was not added yet.
};

}  // namespace mayfly::election
