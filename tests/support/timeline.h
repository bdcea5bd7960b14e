// Simulated time: a queue of events, and the threads and clocks that run on it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/function_ref.h"
#include "common/random.h"
#include "common/worker.h"

namespace mayfly {

// True time is counted from the start of the simulation. No node can read it.
using Duration = std::chrono::nanoseconds;

class Timeline {
 public:
  explicit Timeline(std::uint64_t seed) : random_{seed} {}

  Duration now() const { return now_; }
  Random& random() { return random_; }
  // From nothing up to `most`.
  Duration up_to(Duration most);

  // Events of one moment run in the order in which they were added.
  void at(Duration when, Task event) { events_.emplace(std::max(when, now_), std::move(event)); }

  // Stops as soon as `done`, or else at `end`. Throws if the events of one moment never end.
  bool run_until(FunctionRef<bool()> done, Duration end);
  void run_one();
  // For checking invariants. It must not run the timeline.
  void after_each_event(Task check) { check_ = std::move(check); }

 private:
  Random random_;
  Task check_ = [] {};
  Duration now_{0};
  std::multimap<Duration, Task> events_;
};

// One machine's view of time.
class SkewedClock final : public Clock {
 public:
  explicit SkewedClock(const Timeline& timeline) : timeline_{timeline} {}

  std::chrono::system_clock::time_point wall() const override;
  SteadyTime steady() const override;
  std::uint64_t ticks() const override { return static_cast<std::uint64_t>(elapsed().count()); }

  void jump_wall(Duration by) { skew_ += by; }
  // At 0.01, both clocks gain a hundredth.
  void set_drift(double drift);
  // Makes work take time, and so slices short: each reading moves the monotonic clock this much.
  void set_reading_cost(Duration cost) { reading_cost_ = cost; }
  Duration reading_cost() const { return reading_cost_; }

  // The true time at which the monotonic clock will read `time`.
  Duration when(SteadyTime time) const;

 private:
  Duration elapsed() const;

  const Timeline& timeline_;
  Duration skew_{0};
  double rate_ = 1;
  Duration rate_since_{0};
  Duration elapsed_before_{0};
  Duration reading_cost_{0};
  mutable Duration last_reading_{0};
};

// One thread's event loop, which gives its logic a turn after each event and when it asks.
class Loop : public std::enable_shared_from_this<Loop> {
 public:
  // Returns the true time at which it wants the next one.
  using Turn = std::function<Duration()>;

  Loop(Timeline& timeline, std::string host) : timeline_{timeline}, host_{std::move(host)} {}

  const std::string& host() const { return host_; }
  void run(Turn turn);
  void at(Duration when, Task event);
  void wake() { turn_at(timeline_.now()); }

  // Events wait while it is frozen, and are dropped once it has ended.
  void set_frozen(bool frozen);
  void end();

 private:
  void turn_at(Duration when);

  Timeline& timeline_;
  std::string host_;
  Turn turn_;
  Duration next_turn_ = Duration::max();
  std::vector<Task> waiting_;
  bool frozen_ = false;
  bool ended_ = false;
};

}  // namespace mayfly
