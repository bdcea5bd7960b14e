// Arguments that several collection commands share.
//
// A function that takes a Call and gives nothing has replied with the error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "commands/call.h"
#include "store/types/ranks.h"

namespace mayfly::collections {

inline constexpr std::string_view kMustBePositive = "ERR value is out of range, must be positive";
inline constexpr std::string_view kNegativeLimit = "ERR LIMIT can't be negative";
inline constexpr std::string_view kNoKeys = "ERR numkeys should be greater than 0";

// `error` is also for what is not a number at all.
std::optional<std::size_t> count_arg(Call& call, std::size_t i, std::string_view error,
                                     std::int64_t least = 0);

// A count whose sign has a meaning of its own.
struct SignedCount {
  std::size_t size = 0;
  bool negative = false;

  Direction direction() const { return negative ? Direction::backward : Direction::forward; }
};
std::optional<SignedCount> signed_count_arg(Call& call, std::size_t i);

// Seconds, perhaps with a fraction. Zero is for ever.
std::optional<Milliseconds> timeout_arg(Call& call, std::size_t i);

// Two indexes, both included, which count from the end if negative.
struct IndexRange {
  std::int64_t start = 0;
  std::int64_t stop = -1;

  RankRange within(std::size_t size) const;
};
std::optional<IndexRange> index_range_args(Call& call, std::size_t i);

// LIMIT's arguments. A negative count is no limit.
struct Limit {
  std::int64_t offset = 0;
  std::int64_t count = -1;

  RankRange of(RankRange range, Direction direction) const;
};
std::optional<Limit> limit_args(Call& call, std::size_t i);

// What a type calls its two ends. Each stands for the direction in which one reads from it.
struct EndNames {
  std::string_view front;
  std::string_view back;

  std::string_view of(Direction from) const { return from == Direction::forward ? front : back; }
};
std::optional<Direction> end_arg(Call& call, std::size_t i, const EndNames& names);

// numkeys key [key ...] end [COUNT count]
struct MultiPop {
  Args keys;
  Direction from = Direction::forward;
  std::size_t count = 1;
};
std::optional<MultiPop> multi_pop_args(Call& call, std::size_t i, const EndNames& names);

// What C's strtod takes whole, as Redis does in ranges and in SORT: no text is 0, and too large a
// number is an infinity, with `errno` set to ERANGE. Never NaN.
std::optional<double> parse_loose_double(std::string_view text);

}  // namespace mayfly::collections
