// Tells what a key is worth from its policy bits, and learns that from the hits of keys held and
// evicted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "store/policy/ghost_table.h"
#include "store/policy/hit_model.h"

namespace mayfly {

// A key's bits are a four-bit count of uses and the eleven-bit tick of the last. There are 64 ticks
// in the time that it takes to replace every key. The owner holds the keys, and must pass each
// key's bits through `aged` before its tick wraps.
class HitLearner {
 public:
  using Bits = unsigned;

  static constexpr unsigned kTicks = HitModel::kAges;
  static constexpr unsigned kTicksPerTurnover = 64;
  // `aged` makes no key older than this.
  static constexpr unsigned kOldest = 1280;
  static constexpr std::size_t kSamplesPerVictim = 16;

  explicit HitLearner(std::size_t keys) { recount(keys); }

  unsigned now() const { return tick_; }
  // The number at the last `recount`, which sets the length of a tick.
  std::size_t keys() const { return keys_; }
  std::size_t memory() const { return ghosts_.memory(); }

  Bits stamped(unsigned count, unsigned age = 0) const {
    return std::min(count, HitModel::kCounts - 1) * kTicks + (tick_ - age) % kTicks;
  }
  static unsigned count_of(Bits bits) { return bits / kTicks; }
  unsigned age_of(Bits bits) const { return (tick_ - bits) % kTicks; }
  Bits aged(Bits bits) const { return stamped(count_of(bits), std::min(age_of(bits), kOldest)); }

  // Counts a new key, and returns whether it is time for a tick.
  bool arrive();
  // Counts a tick's worth of time in which no key arrived.
  void idle();
  void tick() { ++tick_; }
  void recount(std::size_t keys);

  // The bits that a key had when it was evicted, if they are remembered.
  std::optional<Bits> recall(std::uint64_t hash) { return ghosts_.take(hash); }
  void count_hit(Bits bits) {
    if (learning_) model_.count_hit(cohort_of(bits));
  }
  Bits used(Bits bits) const { return stamped(count_of(bits) + (age_of(bits) >= kBurst ? 1 : 0)); }

  // The hits that a key promises for each tick. Keys must be drawn at random, since the call also
  // tells what kinds of key are held.
  double appraise(Bits bits) {
    model_.count_held(cohort_of(bits));
    constexpr double kTieBreak = 1e-9;  // The older goes first.
    return model_.score(cohort_of(bits)) * (1 - kTieBreak * age_of(bits));
  }
  // Scales `worth` by about the chance that the next hit comes before the deadline.
  static double within_life(double worth, double life_ms, double tick_ms) {
    const double life = std::max(life_ms, 1.0);
    return worth * life / (life + tick_ms * std::min<double>(1 / worth, kTicksPerTurnover));
  }

  // Notes that one of the `keys` that are held was evicted. Returns whether it is time to `learn`.
  // There is a ghost for each of the `candidates`, not for each key: ghosts count as data, and
  // would otherwise take all the room that lasting keys leave.
  bool evicted(std::uint64_t hash, Bits bits, std::size_t keys, std::size_t candidates);
  // Updates the model. `keys` are held, of which `candidates` may be evicted.
  void learn(std::size_t keys, std::size_t candidates);
  // Gives back the ghosts' memory, a bounded part at a time, when fewer keys are held.
  void shrink_toward(std::size_t keys);

 private:
  // Uses less than this many ticks apart are one burst, and count once.
  static constexpr unsigned kBurst = 2;

  HitModel::Cohort cohort_of(Bits bits) const {
    return HitModel::cohort(count_of(bits), age_of(bits));
  }
  void patrol();

  unsigned tick_ = 0;
  std::size_t keys_ = 0;
  std::size_t progress_ = 0;
  std::size_t arrivals_ = 0;

  // The counts below run from the last call of `learn`. Nothing is counted until the first
  // eviction.
  bool learning_ = false;
  std::size_t evicted_ = 0;
  double key_ticks_ = 0;
  std::size_t ghost_places_seen_ = 0;
  std::size_t ghosts_seen_ = 0;

  HitModel model_;
  GhostTable ghosts_;
};

}  // namespace mayfly
