// The classic way to find expired keys: look at a few, and go on while many of those were expired.
#pragma once

#include <cstddef>
#include <vector>

#include "common/replication_state.h"
#include "common/time_budget.h"

namespace mayfly {

class Keyspace;

class SampledCycle {
 public:
  explicit SampledCycle(Keyspace& keyspace) : keyspace_{keyspace} {}

  // Runs a slice of the cycle if one is under way or due. Returns when it next wants one.
  SteadyTime advance(SteadyTime now);

 private:
  // Returns whether over a quarter of the sample had expired.
  bool sample(DbIndex db, TimeBudget& budget);

  Keyspace& keyspace_;
  SteadyTime next_cycle_{};
  SteadyTime::duration time_left_{};  // To this cycle.
  std::vector<DbIndex> databases_;    // Still to do, last first; they carry over to the next cycle.
  std::vector<std::size_t> hands_;    // By database: the bucket to go on from.
};

}  // namespace mayfly
