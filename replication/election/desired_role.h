// What the data plane tells the election, and what it is told. Its duties are in exchange.h.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "replication/election/ballot.h"
#include "replication/election/message.h"

namespace mayfly::election {

struct LocalState {
  Rank rank;  // No less than anything acknowledged, or fed to a replica.
  SteadyTime progress_at;
  Durability durability = Durability::none;
  std::uint64_t paused = 0;  // The latest `DesiredRole::pause` that has taken full effect.
};

enum class ReplicationRole : std::uint8_t {
  none,     // Be a replica of nobody.
  replica,  // Be a replica of `primary`.
  primary,
};

// A state to reach, not a queue: a data plane that was busy acts on the latest only.
struct DesiredRole {
  ReplicationRole role = ReplicationRole::none;
  Term term{};

  MemberId primary = 0;            // When following,
  std::vector<Address> addresses;  // and what it announces.

  SteadyTime lease_end = kLongAgo;           // When leading.
  std::array<RunId, kMaxMembers> counted{};  // The runs whose acknowledgements count, or 0.
  std::uint64_t pause = 0;                   // Unless 0, names a handover that needs writes paused.

  Durability recorded = Durability::machine;  // The most that the ballot on disk may claim.

  bool has_lease(SteadyTime now) const { return now < lease_end; }
  bool operator==(const DesiredRole&) const = default;
};

}  // namespace mayfly::election
