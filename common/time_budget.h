// A short allowance of time for background work on the keyspace thread. Work that has used it up
// returns, and goes on in a later turn, so that clients never wait long.
#pragma once

#include "common/clock.h"

namespace mayfly {

class TimeBudget {
 public:
  static constexpr std::chrono::microseconds kLength{250};

  // `max_steps` bounds the work on a clock that stands still, as a simulation's does.
  explicit TimeBudget(const Clock& clock, unsigned max_steps = 4096)
      : clock_{clock}, end_{clock.steady() + kLength}, steps_left_{max_steps} {}

  // Counts one step of about a microsecond, and says whether there is time for another.
  bool step() {
    if (steps_left_ == 0) return false;
    if (--steps_left_ % kStepsPerReading == 0 && clock_.steady() >= end_) steps_left_ = 0;
    return steps_left_ > 0;
  }

  bool over() const { return steps_left_ == 0; }

 private:
  static constexpr unsigned kStepsPerReading = 8;

  const Clock& clock_;
  SteadyTime end_;
  unsigned steps_left_;
};

}  // namespace mayfly
