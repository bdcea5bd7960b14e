// One of the parts that a Node joins, and the occasions on which the Node calls it.
#pragma once

#include "common/clock.h"
#include "common/result.h"

namespace mayfly {

class Info;
class Session;

class Part {
 public:
  Part() = default;
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  virtual ~Part() = default;

  // After each round of I/O, and at least every 100 ms: does at most a slice of work. Returns when
  // it wants its next turn, which is `now` if it has more to do. It must be cheap when idle.
  virtual SteadyTime advance(SteadyTime /*now*/) { return kNever; }

  // Adds its fields to INFO.
  virtual void report(Info& /*info*/) {}
  // For CONFIG RESETSTAT.
  virtual void reset_counters() {}
  // After CONFIG SET. On an error the old settings come back, and it is called again.
  virtual Status reconfigure() { return {}; }

  // The session was RESET, or is about to be destroyed.
  virtual void forget(Session& /*session*/) {}
};

}  // namespace mayfly
