// A mark for each bucket of a table, with a quick way to the next one that is set.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace mayfly {

// Each level has a bit for every word of the one below, which is set if any of that word's is. It
// reaches only as far as the last mark, so it takes no memory while none is set.
class BucketMarks {
 public:
  void set(std::size_t bucket) {
    for (auto& level : levels_) {
      if (bucket / kBits >= level.size()) level.resize(bucket / kBits + 1);
      if ((level[bucket / kBits] & bit_of(bucket)) != 0) return;
      level[bucket / kBits] |= bit_of(bucket);
      bucket /= kBits;
    }
  }
  // Returns whether it was set.
  bool clear(std::size_t bucket);
  // The first marked bucket at or after `from`.
  std::optional<std::size_t> next(std::size_t from) const { return next_in(0, from); }

  std::size_t memory() const { return levels_.front().size() * sizeof(std::uint64_t); }

 private:
  static constexpr std::size_t kBits = 64;

  static std::uint64_t bit_of(std::size_t place) { return std::uint64_t{1} << place % kBits; }
  std::optional<std::size_t> next_in(std::size_t height, std::size_t from) const;

  std::array<std::vector<std::uint64_t>, 3> levels_;
};

}  // namespace mayfly
