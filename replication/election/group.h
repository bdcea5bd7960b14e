// A failover group as one member has it: its name, its roster, and the times that govern it.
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
#include "replication/election/roster.h"

namespace mayfly::election {

using Duration = SteadyTime::duration;

// Names one run of a member's process. It is random, and never 0.
using RunId = std::uint64_t;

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

  // It changes the ids of the members, `self` among them.
  void set_roster(Roster next);

  std::size_t size() const { return members.size(); }
  std::size_t majority() const { return roster.majority(); }
  const std::string& own_name() const { return members[self]; }
  std::optional<MemberId> find(std::string_view member) const { return roster.find(member); }
  bool votes(MemberId id) const { return roster.votes(id); }
  // Whether this member has been taken off the roster.
  bool has_removed_self() const { return self == roster.members.size(); }

  std::string name;
  Roster roster;
  std::vector<std::string> members;  // The roster's, and then this one if it has been removed.
  MemberId self = 0;
  Milliseconds timeout{};
};

}  // namespace mayfly::election
