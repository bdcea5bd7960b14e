// Counts durations in buckets about 6% wide, from 16 nanoseconds to over a minute.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace mayfly {

using Elapsed = std::chrono::duration<double, std::micro>;

class LatencyHistogram {
 public:
  void add(Elapsed time) {
    ++counts_[bucket_of(time)];
    total_ += time;
  }

  std::uint64_t count() const;
  Elapsed total() const { return total_; }
  // The count is exact when `limit` is a power of two of microseconds.
  std::uint64_t count_below(Elapsed limit) const;
  // Gives the upper edge of the bucket that holds the percentile. `percent` is from 0 to 100.
  Elapsed percentile(double percent) const;

 private:
  // A double's exponent and the first four bits of its fraction are a logarithmic scale already.
  static constexpr int kDroppedBits = 48;
  static constexpr std::int64_t kFirst = std::bit_cast<std::int64_t>(0x1p-6) >> kDroppedBits;
  static constexpr std::int64_t kLast = std::bit_cast<std::int64_t>(0x1p26) >> kDroppedBits;

  static std::size_t bucket_of(Elapsed time) {
    const std::int64_t scaled = std::bit_cast<std::int64_t>(time.count()) >> kDroppedBits;
    return static_cast<std::size_t>(std::clamp(scaled, kFirst, kLast) - kFirst);
  }

  Elapsed total_{};
  std::array<std::uint64_t, kLast - kFirst + 1> counts_{};
};

}  // namespace mayfly
