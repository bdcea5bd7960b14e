// The time by which a node judges deadlines. It is the node's own wall clock until the node learns
// a time to share: its group's, or its primary's. From then on it runs by the monotonic clock, so
// nothing that happens to the wall clock can expire a key.
#pragma once

#include <atomic>

#include "common/clock.h"

namespace mayfly {

// What some wall clock is known to show, as its distance from this node's monotonic clock. That
// distance stays the same as time passes.
struct TimeRange {
  using Duration = SteadyTime::duration;

  // For a clock that showed `shown`, since 1970, at some moment between the two given.
  static TimeRange read_between(Duration shown, SteadyTime after, SteadyTime before) {
    return {shown - before.time_since_epoch(), shown - after.time_since_epoch()};
  }

  Duration earliest{};
  Duration latest{};
};

// Any thread may read it, and one thread sets it.
class SharedClock final : public Clock {
 public:
  using Duration = SteadyTime::duration;

  // A wall clock that is further than this from the shared time counts as wrong.
  static constexpr Milliseconds kTolerance = 1s;

  explicit SharedClock(const Clock& own) : own_{own} {}

  std::chrono::system_clock::time_point wall() const override;
  SteadyTime steady() const override { return own_.steady(); }
  std::uint64_t ticks() const override { return own_.ticks(); }

  const Clock& own() const { return own_; }
  TimeRange own_range() const;
  bool is_shared() const { return distance_.load() != kNotShared; }
  // How far the node's own wall clock is ahead of the shared time.
  Milliseconds skew() const;

  // Moves the time to the nearest point of the range at once, even backward.
  void set(TimeRange range);
  // The same, but the time never steps back. If it is ahead, it runs slow until it is in range.
  void steer(TimeRange range);
  // For a node that no longer has a time to share. Call it often: it brings the time to the node's
  // own wall clock with no step in either direction, and then lets go of it.
  void drift_back();

 private:
  static constexpr Duration kNotShared = Duration::min();

  Duration distance() const;
  // The most that the time may be moved by, without a step, since it was last moved.
  Duration take_allowance();
  void move_to(Duration to);

  const Clock& own_;
  std::atomic<Duration> distance_ = kNotShared;  // From the monotonic clock.
  std::atomic<Duration> least_{};  // Since 1970. The time waits here after a move back.
  SteadyTime moved_at_{};
};

}  // namespace mayfly
