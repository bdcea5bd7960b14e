// The time of a key's last use in fifteen bits: the more recent, the more precise.
#pragma once

#include <array>
#include <cstdint>

namespace mayfly {

// A stamp is one of three things:
//   a tick, of which there is one each second and more under traffic, for the last 4,096 ticks;
//   a second, for the last 3.4 hours;
//   a span of 68 minutes, for the last 290 days.
// Each kind is read against the oldest value that the last finished sweep left, never against the
// present, so no jump of the clock can make an old stamp look new.
class RecencyClock {
 public:
  using Stamp = unsigned;

  // A sweep must take no longer than this many ticks, or the ticks wait for it.
  static constexpr std::int64_t kTicksPerSweep = 2048;

  RecencyClock() { moments_[0] = 1; }

  Stamp now() const { return static_cast<Stamp>(tick_ % kTicks); }
  void tick();
  void set_seconds(std::int64_t seconds);

  // Orders stamps: the result is greater for a later use.
  std::int64_t moment(Stamp stamp) const {
    return stamp < kTicks ? moments_[stamp] : demoted_second(stamp) * kMomentsPerSecond;
  }
  std::uint64_t idle_seconds(Stamp stamp) const;
  Stamp idle_for(std::uint64_t seconds) const;

  bool sweep_due() const;
  void begin_sweep();
  Stamp aged(Stamp stamp) const;
  void end_sweep();

 private:
  // Numbers from `floor` up, kept modulo `span`. A running sweep is raising the floor to `next`.
  struct Window {
    std::int64_t span;
    std::int64_t floor;
    std::int64_t next = floor;

    bool holds(std::int64_t number) const { return number >= next && number < floor + span; }
    Stamp pack(std::int64_t number) const {
      return static_cast<Stamp>((number % span + span) % span);
    }
    std::int64_t unpack(Stamp stamp) const { return floor + pack(stamp - floor); }
  };

  static constexpr Stamp kTicks = 8192;
  static constexpr Stamp kFirstSecond = kTicks;
  static constexpr Stamp kFirstSpan = kFirstSecond + 16384;
  static constexpr Stamp kAncient = 32767;
  static constexpr std::int64_t kTicksKept = 4096;
  static constexpr std::int64_t kSecondsKept = 12288;
  static constexpr std::int64_t kSpansKept = 6144;
  static constexpr int kSpanShift = 12;
  static constexpr int kMomentShift = 22;
  static constexpr std::int64_t kMomentsPerSecond = std::int64_t{1} << kMomentShift;

  std::int64_t demoted_second(Stamp stamp) const;
  Stamp at_second(std::int64_t second) const;

  std::int64_t tick_ = 0;
  std::int64_t second_ = 0;
  Window ticks_{kTicks, -kTicksKept};
  Window seconds_{kFirstSpan - kFirstSecond, -kSecondsKept};
  Window spans_{kAncient - kFirstSpan, -kSpansKept};
  std::array<std::int64_t, kTicks> moments_{};
};

}  // namespace mayfly
