// One member's view of its group, for INFO, SENTINEL, errors and the log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replication/election/message.h"

namespace mayfly::election {

enum class HandoverState : std::uint8_t {
  none,
  waiting,   // For writes to pause and the heir to catch up. It can be aborted.
  electing,  // The heir was told to stand. A primary that is stopping should stay to vote.
  done,
  failed,  // Aborted, out of time, or the heir did not win.
};

struct MemberStatus {
  std::string name;
  std::optional<SteadyTime> heard_at;
  bool in_contact = false;  // Heard within the timeout.
  Report report;            // Its latest, if it was ever heard.
};

struct GroupStatus {
  std::string group;
  MemberId self = 0;
  Term term{};
  std::optional<MemberId> leader;   // Elected and heard from, though perhaps fenced.
  std::optional<MemberId> primary;  // The leader if it holds the lease: where to send clients.
  SteadyTime lease_end = kLongAgo;  // This member's own.
  HandoverState handover = HandoverState::none;  // Of the latest that this member began.
  std::vector<MemberStatus> members;             // By id, this one included.
  std::string why_no_primary;                    // One line, or empty if there is one.
  std::string refusal;                           // Why a peer was lately refused, or empty.
};

}  // namespace mayfly::election
