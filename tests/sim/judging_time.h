// The time by which a node judges deadlines, which need not be its machine's.
#pragma once

#include "server/node.h"
#include "store/keyspace.h"
#include "tests/support/machine.h"

namespace mayfly {

inline UnixTime judging_time(Machine& machine) { return machine.node().keyspace().clock().now(); }

// While it lives, reading the machine's clock takes no time. So a command that runs in the next
// event is judged by the very time that the test has read.
class FreeReadings {
 public:
  explicit FreeReadings(Machine& machine) : clock_{machine.clock()}, cost_{clock_.reading_cost()} {
    clock_.set_reading_cost(0ns);
  }
  FreeReadings(const FreeReadings&) = delete;
  FreeReadings& operator=(const FreeReadings&) = delete;
  ~FreeReadings() { clock_.set_reading_cost(cost_); }

 private:
  SkewedClock& clock_;
  Duration cost_;
};

}  // namespace mayfly
