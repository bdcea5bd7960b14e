// A reading of the main counters for each of the last seconds, so that charts open already drawn.
#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "common/clock.h"

namespace mayfly {

class PartList;
struct Services;

class History {
 public:
  struct Reading {
    UnixTime time;
    std::uint64_t commands;
    std::uint64_t hits;
    std::uint64_t misses;
    std::uint64_t expired;
    std::uint64_t evicted;
    std::uint64_t deleted;
    std::uint64_t used_memory;
    // Whom the node took for the primary, or empty for nobody. A node that is a primary outside a
    // group has no name for itself, and says "self".
    std::string primary;
    std::uint64_t term;  // 0 outside a group.
  };

  // Takes a reading, if one is due.
  void advance(const Services& services, PartList& parts, SteadyTime now);
  // Oldest first.
  const std::deque<Reading>& readings() const { return readings_; }

 private:
  std::deque<Reading> readings_;
  SteadyTime next_{};
};

}  // namespace mayfly
