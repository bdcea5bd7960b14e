#include "tests/support/timeline.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace mayfly {
namespace {

constexpr SteadyTime kSteadyStart{1h};
constexpr std::chrono::system_clock::time_point kWallStart{1'800'000'000s};

}  // namespace

Duration Timeline::up_to(Duration most) {
  return Duration{random_.below(static_cast<std::uint64_t>(most.count()) + 1)};
}

bool Timeline::run_until(FunctionRef<bool()> done, Duration end) {
  constexpr int kMostAtOneMoment = 2'000'000;
  for (int at_this_moment = 0; !done(); ++at_this_moment) {
    if (events_.empty() || events_.begin()->first > end) {
      now_ = end;
      return done();
    }
    if (at_this_moment > kMostAtOneMoment) throw std::runtime_error{"a node spins"};
    if (events_.begin()->first != now_) at_this_moment = 0;
    run_one();
  }
  return true;
}

void Timeline::run_one() {
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  event.mapped()();
  check_();
}

Duration SkewedClock::elapsed() const {
  return elapsed_before_ + std::chrono::floor<Duration>((timeline_.now() - rate_since_) * rate_);
}

std::chrono::system_clock::time_point SkewedClock::wall() const {
  return kWallStart + elapsed() + skew_;
}

SteadyTime SkewedClock::steady() const {
  last_reading_ = std::max(last_reading_, elapsed()) + reading_cost_;
  return kSteadyStart + last_reading_;
}

void SkewedClock::set_drift(double drift) {
  elapsed_before_ = elapsed();
  rate_since_ = timeline_.now();
  rate_ = 1 + drift;
}

Duration SkewedClock::when(SteadyTime time) const {
  if (time == kNever) return Duration::max();
  const Duration wait = std::max(time - kSteadyStart, last_reading_) - elapsed();
  return timeline_.now() + std::chrono::ceil<Duration>(std::max(wait, 0ns) / rate_);
}

void Loop::run(Turn turn) {
  turn_ = std::move(turn);
  wake();
}

void Loop::at(Duration when, Task event) {
  timeline_.at(when, [self = shared_from_this(), event = std::move(event)]() mutable {
    if (self->ended_) return;
    self->frozen_ ? self->waiting_.push_back(std::move(event)) : event();
  });
}

void Loop::turn_at(Duration when) {
  if (!turn_ || when >= next_turn_) return;
  next_turn_ = when;
  at(when, [this, when] {
    if (next_turn_ != when) return;
    next_turn_ = Duration::max();
    turn_at(turn_());
  });
}

void Loop::set_frozen(bool frozen) {
  frozen_ = frozen;
  if (frozen) return;
  for (Task& event : std::exchange(waiting_, {})) at(timeline_.now(), std::move(event));
}

void Loop::end() {
  ended_ = true;
  waiting_.clear();
}

}  // namespace mayfly
