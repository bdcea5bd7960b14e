// The fixed facts of a failover group: its name, its members, and the times that follow from them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "common/result.h"

namespace mayfly::election {

using Duration = SteadyTime::duration;

// An index into `Group::members`, the same on every member.
using MemberId = std::size_t;

// Names one run of a member's process. It is random, and never 0.
using RunId = std::uint64_t;

inline constexpr std::size_t kMaxMembers = 7;
inline constexpr Milliseconds kMinTimeout = 20ms;
inline constexpr Milliseconds kMaxTimeout = 10min;
inline constexpr Milliseconds kStallLimit = 5s;
inline constexpr SteadyTime kLongAgo{};

// How long a primary relies on a promise of `timeout`. The margin lets each monotonic clock run 5%
// fast or slow. It does not cover one that stops while its process lives, as in a suspended
// machine.
constexpr Duration lease_length(Duration timeout) { return timeout * 9 / 10; }

struct Group {
  // The order and letter case of `members`, which include `self`, do not matter.
  static Result<Group> make(std::string name, std::vector<std::string> members,
                            std::string_view self, Milliseconds timeout = 400ms);

  std::size_t size() const { return members.size(); }
  std::size_t majority() const { return size() / 2 + 1; }
  const std::string& own_name() const { return members[self]; }
  std::optional<MemberId> find(std::string_view member) const;

  std::string name;
  std::vector<std::string> members;  // Sorted, in lower case.
  std::string roster;                // The members, joined by spaces.
  MemberId self = 0;
  Milliseconds timeout{};
};

}  // namespace mayfly::election
