// Time. Deadlines of keys use the wall clock; timeouts, leases and time budgets use the monotonic
// one.
#pragma once

#include <chrono>
#include <cstdint>

namespace mayfly {

using namespace std::chrono_literals;

using Milliseconds = std::chrono::milliseconds;
using UnixTime = std::chrono::time_point<std::chrono::system_clock, Milliseconds>;
using SteadyTime = std::chrono::steady_clock::time_point;

inline constexpr SteadyTime kNever = SteadyTime::max();

constexpr std::int64_t unix_ms(UnixTime time) { return time.time_since_epoch().count(); }

// The whole `Unit`s in a duration: `count_of<Milliseconds>(later - earlier)`.
template <typename Unit, typename Duration>
constexpr std::int64_t count_of(Duration duration) {
  return std::chrono::duration_cast<Unit>(duration).count();
}

class Clock {
 public:
  virtual ~Clock() = default;
  virtual std::chrono::system_clock::time_point wall() const = 0;
  virtual SteadyTime steady() const = 0;
  // A counter of some constant rate, which is cheap enough to read after every command.
  virtual std::uint64_t ticks() const {
    return static_cast<std::uint64_t>(steady().time_since_epoch().count());
  }

  UnixTime now() const { return std::chrono::floor<Milliseconds>(wall()); }
};

class SystemClock final : public Clock {
 public:
  std::chrono::system_clock::time_point wall() const override {
    return std::chrono::system_clock::now();
  }
  SteadyTime steady() const override { return std::chrono::steady_clock::now(); }
#ifdef __x86_64__
  std::uint64_t ticks() const override { return __builtin_ia32_rdtsc(); }
#endif
};

// A clock that moves only when told to, for simulations.
class ManualClock final : public Clock {
 public:
  std::chrono::system_clock::time_point wall() const override { return wall_; }
  SteadyTime steady() const override { return steady_; }

  void advance(std::chrono::nanoseconds by) {
    wall_ += by;
    steady_ += by;
  }
  void jump_wall(std::chrono::nanoseconds by) { wall_ += by; }

 private:
  std::chrono::system_clock::time_point wall_{1'800'000'000s};
  SteadyTime steady_{1h};
};

}  // namespace mayfly
