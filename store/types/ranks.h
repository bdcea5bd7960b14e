// Positions in a list or a sorted set.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace mayfly {

enum class Direction : std::uint8_t { forward, backward };

// The ranks from `first` up to, but not including, `end`.
struct RankRange {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - first; }

  // What is left after skipping `skipped` ranks in that direction, and keeping at most `count`.
  RankRange slice(Direction direction, std::size_t skipped, std::size_t count) const {
    skipped = std::min(skipped, size());
    count = std::min(count, size() - skipped);
    const auto start = direction == Direction::forward ? first + skipped : end - skipped - count;
    return {start, start + count};
  }
};

}  // namespace mayfly
