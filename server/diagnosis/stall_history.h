// The recent stalls of one kind, for LATENCY: the longest of each second that had any.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "common/clock.h"

namespace mayfly {

class StallHistory {
 public:
  struct Sample {
    std::int64_t unix_seconds;
    Milliseconds length;
  };

  void add(UnixTime time, Milliseconds length) {
    const std::int64_t second = count_of<std::chrono::seconds>(time.time_since_epoch());
    if (samples_.empty() || samples_.back().unix_seconds != second)
      samples_.push_back({second, {}});
    samples_.back().length = std::max(samples_.back().length, length);
    longest_ = std::max(longest_, length);
    if (samples_.size() > kMostSamples) samples_.pop_front();
  }

  // Oldest first.
  const std::deque<Sample>& samples() const { return samples_; }
  Milliseconds longest() const { return longest_; }

 private:
  static constexpr std::size_t kMostSamples = 160;

  std::deque<Sample> samples_;
  Milliseconds longest_{};
};

}  // namespace mayfly
