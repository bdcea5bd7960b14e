// A stretch of a sorted set, as commands name it: by rank, by score or by name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "commands/collections/arguments.h"
#include "store/types/sorted_set.h"

namespace mayfly::collections {

enum class By : std::uint8_t { rank, score, name };

class Interval {
 public:
  // Parses arguments `i` and `i + 1`, which are in the order of `direction`. Replies with the
  // error, and gives nothing, if they are bad.
  static std::optional<Interval> parse(Call& call, std::size_t i, By by,
                                       Direction direction = Direction::forward);

  RankRange within(const SortedSet& zset) const;

 private:
  enum class Edge : std::uint8_t { start, end };
  using Side = std::variant<Edge, ScoreBound, NameBound>;

  static std::optional<Side> parse_side(std::string_view text, By by, Edge side);
  static std::size_t rank_of(const Side& side, const SortedSet& zset);

  std::optional<IndexRange> indexes_;
  Direction direction_ = Direction::forward;
  Side low_;
  Side high_;
};

}  // namespace mayfly::collections
