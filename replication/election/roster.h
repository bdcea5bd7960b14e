// The list of a group's members, and the version by which two lists are ordered.
#pragma once

#include <bitset>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/position.h"
#include "common/result.h"

namespace mayfly::election {

// An index into a list of members. It means something only together with that list.
using MemberId = std::size_t;

inline constexpr std::size_t kMaxMembers = 7;
inline constexpr std::size_t kMaxName = 300;  // Of a member or a group.

// Each leader takes the roster over into its own term. So a change that an earlier leader did not
// get to a majority is outranked, as an uncommitted entry is in Raft.
struct RosterVersion {
  Incarnation incarnation{};
  Term term{};                // It is 0 for a list from `failover-peers` that no leader has had.
  std::uint64_t changes = 0;  // How many there have been since that list.

  auto operator<=>(const RosterVersion&) const = default;
};

struct Roster {
  // The order and letter case of the names do not matter.
  static Result<Roster> make(std::vector<std::string> names);
  // Reads what `text` writes.
  static Result<Roster> parse(std::string_view text);

  std::string text() const;  // The names, with spaces between them.
  std::optional<MemberId> find(std::string_view name) const;
  bool votes(MemberId id) const { return id < members.size() && !newcomers[id]; }
  std::size_t voters() const { return members.size() - newcomers.count(); }
  std::size_t majority() const { return voters() / 2 + 1; }
  bool has_had_a_leader() const { return version.term != Term{}; }

  // Each gives the next version.
  Result<Roster> with_newcomer(std::string_view name) const;
  Roster with_a_vote_for(MemberId newcomer) const;
  Roster without(MemberId member) const;

  bool operator==(const Roster&) const = default;

  std::vector<std::string> members;    // Sorted, in lower case.
  std::bitset<kMaxMembers> newcomers;  // The members that follow the primary with no vote yet.
  RosterVersion version;
};

}  // namespace mayfly::election
