// Ranges of a string's bytes or bits, as commands give them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace mayfly::basic {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
};

// `first` and `last` are inclusive, and count from the end if negative. Unlike a list's, a `last`
// that lies before the start stands for the first unit.
constexpr Range range_within(std::uint64_t size, std::int64_t first, std::int64_t last) {
  const auto place = [size](std::int64_t index) {
    if (index < 0) index = std::max<std::int64_t>(index + static_cast<std::int64_t>(size), 0);
    return static_cast<std::uint64_t>(index);
  };
  const Range range{place(first), std::min(place(last) + 1, size)};
  return range.begin < range.end ? range : Range{};
}

// GETRANGE and BITCOUNT take such a range to be empty even if both ends lie before the start.
constexpr bool is_backward_from_end(std::int64_t first, std::int64_t last) {
  return first < 0 && last < first;
}

}  // namespace mayfly::basic
