#include "common/shared_clock.h"

#include <algorithm>
#include <utility>

namespace mayfly {
namespace {

// A correction takes this many times its own length. It must outrun the 5% by which a monotonic
// clock is allowed to be wrong.
constexpr int kSlowness = 10;

}  // namespace

std::chrono::system_clock::time_point SharedClock::wall() const {
  const Duration distance = distance_.load();
  if (distance == kNotShared) return own_.wall();
  return std::chrono::system_clock::time_point{
      std::max(steady().time_since_epoch() + distance, least_.load())};
}

TimeRange SharedClock::own_range() const {
  const SteadyTime after = steady();
  const Duration shown = own_.wall().time_since_epoch();
  return TimeRange::read_between(shown, after, steady());
}

Milliseconds SharedClock::skew() const {
  if (!is_shared()) return 0ms;
  const TimeRange own = own_range();
  const Duration shared = distance();
  return std::chrono::round<Milliseconds>(std::clamp(shared, own.earliest, own.latest) - shared);
}

void SharedClock::set(TimeRange range) {
  moved_at_ = steady();
  least_ = Duration{};
  distance_ = std::clamp(distance(), range.earliest, range.latest);
}

void SharedClock::steer(TimeRange range) {
  const Duration from = distance();
  const Duration to =
      std::min(std::max(from, range.earliest), std::max(range.earliest, range.latest));
  move_to(std::max(to, from - take_allowance()));
}

void SharedClock::drift_back() {
  if (!is_shared()) return;
  const TimeRange own = own_range();
  const Duration from = distance();
  const Duration most = take_allowance();
  if (from <= own.latest && from + most >= own.earliest && wall() <= own_.wall() + 1ms) {
    distance_ = kNotShared;
  } else {
    move_to(std::clamp(own.earliest, from - most, from + most));
  }
}

SharedClock::Duration SharedClock::distance() const {
  return is_shared() ? distance_.load() : own_range().earliest;
}

// The cap keeps the time from standing still for long after a pause.
SharedClock::Duration SharedClock::take_allowance() {
  const SteadyTime now = steady();
  return std::min<Duration>(now - std::exchange(moved_at_, now), 100ms) / kSlowness;
}

// The least time is raised first, so that no reader sees the new distance without it.
void SharedClock::move_to(Duration to) {
  if (to < distance()) least_ = wall().time_since_epoch();
  distance_ = to;
}

}  // namespace mayfly
