// The parts that a node is made of, and the phases in which each gets its turn.
#pragma once

#include <cstdint>
#include <vector>

#include "common/clock.h"
#include "common/result.h"

namespace mayfly {

class Info;

// A node takes a turn after each round of I/O. A turn runs these phases in order, which is the way
// that a write flows. Parts of one phase do not depend on each other's order.
enum class Phase : std::uint8_t {
  admission,  // Reads the clocks and the lease, which decide what the later phases may do.
  commands,   // Runs the requests that had to wait. New ones have run as they arrived.
  role,       // A primary expires and evicts keys. A replica applies its primary's stream.
  waiters,    // Serves blocked clients, whose keys the earlier phases may have changed.
  upkeep,     // Snapshots, table growth, invalidations and shutdown.
  storage,    // Hands all that the turn has appended to the AOF's worker.
  feeds,      // Sends the same bytes to replicas, early, since replies may be waiting for them.
  replies,    // Sends the replies that the reply gate lets out.
  election,   // Tells the election how far the turn got, and takes the role that it has chosen.
  reports,    // Looks at the outcome, and changes nothing.
};

class Part {
 public:
  explicit Part(Phase phase) : phase_{phase} {}
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  virtual ~Part() = default;

  Phase phase() const { return phase_; }

  // Called in each turn, and so at least every 100 ms. It works for at most one TimeBudget, and
  // must be cheap when idle. Returns when it wants the next turn: `now` if it has more to do.
  virtual SteadyTime advance(SteadyTime /*now*/) { return kNever; }

  // Adds its fields to INFO.
  virtual void report(Info& /*info*/) {}
  // For CONFIG RESETSTAT.
  virtual void reset_counters() {}
  // Called after CONFIG SET. On an error the old settings come back, and it is called again.
  virtual Status reconfigure() { return {}; }

 private:
  Phase phase_;
};

// All of a node's parts. Each function calls the one of the same name on every part, phase by
// phase.
class PartList {
 public:
  // The part must outlive the last call.
  void add(Part& part);

  SteadyTime advance(SteadyTime now);
  void report(Info& info);
  void reset_counters();
  // Stops at the first error.
  Status reconfigure();

 private:
  std::vector<Part*> parts_;
};

}  // namespace mayfly
