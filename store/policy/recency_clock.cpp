#include "store/policy/recency_clock.h"

#include <algorithm>

namespace mayfly {

void RecencyClock::tick() {
  const std::int64_t last = moments_[now()];
  if (ticks_.holds(tick_ + 1)) ++tick_;
  const std::int64_t first = second_ * kMomentsPerSecond + 1;
  moments_[now()] = std::clamp(last + 1, first, first + kMomentsPerSecond - 2);
}

void RecencyClock::set_seconds(std::int64_t seconds) {
  if (seconds <= second_) return;
  second_ = seconds;
  tick();
}

std::uint64_t RecencyClock::idle_seconds(Stamp stamp) const {
  const std::int64_t idle = second_ - (moment(stamp) >> kMomentShift);
  return static_cast<std::uint64_t>(std::max<std::int64_t>(idle, 0));
}

RecencyClock::Stamp RecencyClock::idle_for(std::uint64_t seconds) const {
  if (seconds == 0) return now();
  return seconds > UINT32_MAX ? kAncient : at_second(second_ - static_cast<std::int64_t>(seconds));
}

bool RecencyClock::sweep_due() const {
  constexpr std::int64_t kSecondsPerSweep = 2048;
  return tick_ - ticks_.floor >= kTicksKept + kTicksPerSweep ||
         second_ - seconds_.floor >= kSecondsKept + kSecondsPerSweep;
}

void RecencyClock::begin_sweep() {
  ticks_.next = tick_ - kTicksKept;
  seconds_.next = second_ - kSecondsKept;
  spans_.next = (second_ >> kSpanShift) - kSpansKept;
}

RecencyClock::Stamp RecencyClock::aged(Stamp stamp) const {
  if (stamp == kAncient || (stamp < kTicks && ticks_.holds(ticks_.unpack(stamp)))) return stamp;
  return at_second(moment(stamp) >> kMomentShift);
}

void RecencyClock::end_sweep() {
  for (Window* window : {&ticks_, &seconds_, &spans_}) window->floor = window->next;
}

std::int64_t RecencyClock::demoted_second(Stamp stamp) const {
  constexpr std::int64_t kSpan = std::int64_t{1} << kSpanShift;
  if (stamp < kFirstSpan) return seconds_.unpack(stamp - kFirstSecond);
  if (stamp == kAncient) return spans_.floor * kSpan - 1;
  return spans_.unpack(stamp - kFirstSpan) * kSpan;
}

RecencyClock::Stamp RecencyClock::at_second(std::int64_t second) const {
  if (seconds_.holds(second)) return kFirstSecond + seconds_.pack(second);
  const std::int64_t span = second >> kSpanShift;
  return spans_.holds(span) ? kFirstSpan + spans_.pack(span) : kAncient;
}

}  // namespace mayfly
