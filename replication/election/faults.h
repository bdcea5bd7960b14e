// The reasons for which a member could not take over now. A member with none is healthy.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace mayfly::election {

// The gravest comes first. Messages carry the numbers, so a new fault takes the next one.
enum class Fault : std::uint8_t {
  absent,          // It has not been heard from within the timeout.
  recovering,      // It may hold less than it acknowledged.
  stalled,         // Its keyspace thread makes no progress.
  no_primary,      // It knows of no member that holds the lease.
  syncing,         // It is not receiving the primary's stream.
  behind,          // It has lacked some of that stream for longer than `failover-max-loss`.
  cannot_write,    // Its disk is failing, so it would refuse writes.
  cannot_log_in,   // Its `masteruser` and `masterauth` would not let it follow another member.
  other_settings,  // Its settings are not the primary's.
  other_users,     // Its users are not the primary's.
  wrong_clock,     // Its wall clock is far from the group's time.
  no_vote,         // It is a newcomer that has yet to catch up, or it is not on the roster.
};

class Faults {
 public:
  Faults() = default;
  explicit Faults(std::uint64_t bits) : bits_{bits} {}

  void set(Fault fault, bool present = true) {
    bits_ = present ? bits_ | bit(fault) : bits_ & ~bit(fault);
  }
  bool has(Fault fault) const { return (bits_ & bit(fault)) != 0; }
  bool none() const { return bits_ == 0; }
  std::uint64_t bits() const { return bits_; }

  // As INFO spells them, gravest first.
  std::vector<std::string_view> names() const;

  bool operator==(const Faults&) const = default;

 private:
  static std::uint64_t bit(Fault fault) { return std::uint64_t{1} << static_cast<int>(fault); }

  std::uint64_t bits_ = 0;
};

}  // namespace mayfly::election
