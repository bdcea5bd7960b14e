// Evicts the key that promises the fewest hits for the room it takes, as learned from the traffic.
#pragma once

#include <array>

#include "store/policy/ghost_table.h"
#include "store/policy/hit_model.h"
#include "store/policy/swept_policy.h"

namespace mayfly {

// A mark is a four-bit count of uses and the eleven-bit tick of the last. There are 64 ticks in the
// time that it takes to replace every key. While few keys arrive, the clock adds slow ticks.
class AdaptivePolicy final : public SweptPolicy {
 public:
  explicit AdaptivePolicy(Keyspace& keyspace);

  Mark admit(std::uint64_t hash, const Entry& entry) override;
  Mark touch(Mark mark, std::uint64_t hash, const Entry& entry) override;
  void removed(Mark mark, std::uint64_t hash, const Entry& entry, Cause cause) override;
  Choice choose(Slice& slice) override;
  std::size_t memory() const override { return ghosts_.memory(); }

 private:
  static constexpr unsigned kTicks = HitModel::kAges;
  // A sweep makes no key older than this, so that no stamp wraps before the next.
  static constexpr unsigned kOldest = 1280;

  Bits encode(const AccessHistory& history) const override;
  AccessHistory decode(Bits bits) const override;
  void keep_time() override;
  bool sweep_due() const override { return tick_ - swept_at_ >= (kTicks - kOldest) / 2; }
  void begin_sweep() override { sweeping_at_ = tick_; }
  void end_sweep() override { swept_at_ = sweeping_at_; }
  Bits aged(Bits bits) const override;

  Bits stamped(unsigned count, unsigned age = 0) const {
    return count * kTicks + (tick_ - age) % kTicks;
  }
  unsigned age_of(Bits bits) const { return (tick_ - bits) % kTicks; }
  HitModel::Cohort cohort_of(Bits bits) const {
    return HitModel::cohort(bits / kTicks, age_of(bits));
  }
  // When the tick of this age began, in seconds like `seconds()`.
  double start_of(unsigned age) const { return tick_starts_[(tick_ - age) % kTicks]; }
  // How long ago it ended.
  std::uint64_t idle_at(unsigned age) const;

  Bits used(Bits bits, const Entry& entry);
  void tick();
  void do_chores();
  void learn();
  double rank(Slot slot, UnixTime now, double tick_ms);

  unsigned tick_ = 0;
  unsigned swept_at_ = 0;
  unsigned sweeping_at_ = 0;
  std::size_t keys_ = 0;  // At the last tick.
  std::size_t progress_ = 0;
  std::size_t admitted_ = 0;
  std::size_t ticks_made_ = 0;

  // Since the last lesson. Nothing is counted until the first eviction.
  bool learning_ = false;
  std::size_t evicted_ = 0;
  double key_ticks_ = 0;
  std::size_t ghost_slots_seen_ = 0;
  std::size_t ghosts_seen_ = 0;

  HitModel model_;
  GhostTable ghosts_;
  std::array<double, kTicks> tick_starts_{};
};

}  // namespace mayfly
