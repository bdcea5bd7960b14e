// What the keyspace thread tells the election, and what the election tells it in return. The rules
// that the keyspace thread must keep are in exchange.h.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "replication/election/ballot.h"
#include "replication/election/message.h"

namespace mayfly::election {

// What the keyspace thread knows of whether this node could serve well.
struct Condition {
  bool linked = true;  // As a replica, it is receiving its primary's stream.
  bool can_write = true;
  bool can_log_in = true;
  bool over_maxmemory = false;  // As the primary, it would have to evict keys or refuse writes.
  bool wrong_clock = false;

  bool operator==(const Condition&) const = default;
};

// The keyspace thread's report on this node.
struct LocalState {
  // Where the log ends. It is never behind anything that was acknowledged, or fed to a replica.
  Rank rank;
  SteadyTime progress_at;  // When the keyspace thread last showed that it is not stalled.
  Durability durability = Durability::none;
  std::uint64_t paused = 0;  // The latest `DesiredRole::pause` for which writes have stopped.
  Duration stall_limit = kStallLimit;  // How long it may go without progress.
  Condition condition;
  // For a primary: the latest roster of which a majority holds all that was committed before it.
  RosterVersion caught_up_roster;
};

// A node's role in Redis's sense. It follows from the RaftRole: a leader is the primary, and a
// follower is a replica once its ballot is saved and its leader has appended the opening entry.
enum class ReplicationRole : std::uint8_t {
  none,  // The node takes no writes and follows nobody.
  replica,
  primary,
};

// The role that the election wants the node to have. Each value replaces the one before, so a
// keyspace thread that was busy acts only on the latest.
struct DesiredRole {
  ReplicationRole role = ReplicationRole::none;
  Term term{};
  Identity identity;  // The primary puts it into the stream, if the stream has another.

  // For a replica: the member to follow, and the addresses that it announces.
  std::string primary;
  std::vector<Address> addresses;

  // For a primary: it may serve until this time.
  SteadyTime lease_end = kLongAgo;
  // For a primary: the runs of the other members whose acknowledgements count towards a commit,
  // which are the voters that have answered in this term while intact. The other places are 0.
  std::array<RunId, kMaxMembers> counted{};
  // For a primary: the roster's version, and how many of its members must hold a write.
  RosterVersion roster;
  std::size_t majority = 0;
  // For a primary: the number of a handover that needs writes to be paused, or 0.
  std::uint64_t pause = 0;

  // The highest durability that the ballot on disk may claim, allowing for a write in progress.
  Durability recorded = Durability::machine;

  bool has_lease(SteadyTime now) const { return now < lease_end; }
  bool operator==(const DesiredRole&) const = default;
};

}  // namespace mayfly::election
