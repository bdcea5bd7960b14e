#include "commands/collections/arguments.h"

#include <cmath>
#include <cstdlib>
#include <string>

#include "commands/long_double.h"
#include "common/numbers.h"

namespace mayfly::collections {

std::optional<std::size_t> count_arg(Call& call, std::size_t i, std::string_view error,
                                     std::int64_t least) {
  const auto number = parse_integer(call.arg(i));
  if (!number || *number < least) return refuse(call, error);
  return static_cast<std::size_t>(*number);
}

std::optional<SignedCount> signed_count_arg(Call& call, std::size_t i) {
  const auto number = call.integer_arg(i);
  if (!number) return std::nullopt;
  if (*number == INT64_MIN) {
    return refuse(call,
                  "ERR value is out of range, value must between -9223372036854775807 and "
                  "9223372036854775807");
  }
  return SignedCount{static_cast<std::size_t>(std::abs(*number)), *number < 0};
}

std::optional<Milliseconds> timeout_arg(Call& call, std::size_t i) {
  const auto seconds = parse_long_double(call.arg(i));
  if (!seconds) return refuse(call, "ERR timeout is not a float or out of range");
  const long double ms = std::ceil(*seconds * 1000);
  if (ms < 0) return refuse(call, "ERR timeout is negative");
  if (ms > static_cast<long double>(INT64_MAX - unix_ms(call.now()))) {
    return refuse(call, "ERR timeout is out of range");
  }
  // The monotonic clock counts nanoseconds, and could not hold much more.
  constexpr Milliseconds kLongest = std::chrono::years{100};
  return std::min(Milliseconds{static_cast<std::int64_t>(ms)}, kLongest);
}

RankRange IndexRange::within(std::size_t size) const {
  const auto length = static_cast<std::int64_t>(size);
  const std::int64_t first = std::max<std::int64_t>(start < 0 ? start + length : start, 0);
  const std::int64_t last = std::min(stop < 0 ? stop + length : stop, length - 1);
  if (first > last) return {};
  return {static_cast<std::size_t>(first), static_cast<std::size_t>(last + 1)};
}

std::optional<IndexRange> index_range_args(Call& call, std::size_t i) {
  const auto start = call.integer_arg(i);
  const auto stop = start ? call.integer_arg(i + 1) : std::nullopt;
  return stop ? std::optional{IndexRange{*start, *stop}} : std::nullopt;
}

RankRange Limit::of(RankRange range, Direction direction) const {
  if (offset < 0) return {};
  return range.slice(direction, static_cast<std::size_t>(offset),
                     count < 0 ? range.size() : static_cast<std::size_t>(count));
}

std::optional<Limit> limit_args(Call& call, std::size_t i) {
  const auto numbers = index_range_args(call, i);
  return numbers ? std::optional{Limit{numbers->start, numbers->stop}} : std::nullopt;
}

std::optional<Direction> end_arg(Call& call, std::size_t i, const EndNames& names) {
  if (call.arg_is(i, names.front)) return Direction::forward;
  if (call.arg_is(i, names.back)) return Direction::backward;
  return refuse(call, kSyntaxError);
}

std::optional<MultiPop> multi_pop_args(Call& call, std::size_t i, const EndNames& names) {
  const auto key_count = count_arg(call, i, kNoKeys, 1);
  if (!key_count) return std::nullopt;
  const std::size_t end_at = i + 1 + *key_count;
  if (end_at >= call.argc()) return refuse(call, kSyntaxError);
  const auto from = end_arg(call, end_at, names);
  if (!from) return std::nullopt;
  MultiPop pop{.keys = call.args().subspan(i + 1, *key_count), .from = *from};
  std::size_t next = end_at + 1;
  if (next + 1 < call.argc() && call.arg_is(next, "count")) {
    const auto count = count_arg(call, next + 1, "ERR count should be greater than 0", 1);
    if (!count) return std::nullopt;
    pop.count = *count;
    next += 2;
  }
  if (next != call.argc()) return refuse(call, kSyntaxError);
  return pop;
}

std::optional<double> parse_loose_double(std::string_view text) {
  if (const auto number = parse_double(text)) return number;
  const std::string terminated{text};
  char* end = nullptr;
  const double number = std::strtod(terminated.c_str(), &end);
  return *end != '\0' || std::isnan(number) ? std::nullopt : std::optional{number};
}

}  // namespace mayfly::collections
