// The instant after which a key is expired, in absolute Unix milliseconds.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>

#include "common/clock.h"

namespace mayfly {

class Deadline {
 public:
  // No deadline, which sorts after every real one.
  constexpr Deadline() = default;

  // The latest representable instant stands for "none", so it is moved a millisecond earlier.
  static constexpr Deadline at_ms(std::int64_t ms) { return Deadline{ms == kNone ? ms - 1 : ms}; }
  static constexpr Deadline at(UnixTime time) { return at_ms(unix_ms(time)); }

  // `origin + amount * unit`, or nothing if that overflows. For an absolute time, pass UnixTime{}.
  static constexpr std::optional<Deadline> after(UnixTime origin, std::int64_t amount,
                                                 Milliseconds unit) {
    std::int64_t ms = 0;
    if (__builtin_mul_overflow(amount, unit.count(), &ms)) return std::nullopt;
    if (__builtin_add_overflow(ms, unix_ms(origin), &ms)) return std::nullopt;
    return at_ms(ms);
  }

  constexpr bool is_set() const { return ms_ != kNone; }
  constexpr std::int64_t ms() const { return ms_; }

  // A key lives through the millisecond of its deadline, as in Redis.
  constexpr bool is_due(UnixTime now) const { return ms_ < unix_ms(now); }

  constexpr auto operator<=>(const Deadline&) const = default;

 private:
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();

  constexpr explicit Deadline(std::int64_t ms) : ms_{ms} {}

  std::int64_t ms_ = kNone;
};

}  // namespace mayfly
