#include "store/policy/adaptive_policy.h"

#include <algorithm>
#include <cmath>

#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr unsigned kTicksPerTurnover = 64;
// Uses less than this many ticks apart are one burst, and count once.
constexpr unsigned kBurst = 2;
constexpr std::size_t kSamplesPerVictim = 16;
constexpr std::size_t kMostVictimsAtOnce = 8;
constexpr std::size_t kAdmissionsPerChore = 16;

}  // namespace

// The ticks before the first are given lengths that double every eight, so that a loaded key's idle
// time has an age to stand for it.
AdaptivePolicy::AdaptivePolicy(Keyspace& keyspace)
    : SweptPolicy{keyspace}, keys_{std::max<std::size_t>(keyspace.size(), kTicksPerTurnover)} {
  for (unsigned age = 1; age < kTicks; ++age) {
    tick_starts_[kTicks - age] = 1 - std::exp2(std::min(age / 8.0, 28.0));
  }
}

inline SweptPolicy::Bits AdaptivePolicy::used(Bits bits, const Entry& entry) {
  if (learning_ &&
      (settings().policy == EvictionPolicy::allkeys_adaptive || entry.deadline().is_set())) {
    model_.count_hit(cohort_of(bits));
  }
  const unsigned count = bits / kTicks + (age_of(bits) >= kBurst ? 1 : 0);
  return stamped(std::min(count, HitModel::kCounts - 1));
}

Mark AdaptivePolicy::admit(std::uint64_t hash, const Entry& entry) {
  if (learning_) key_ticks_ += kTicksPerTurnover;
  if ((progress_ += kTicksPerTurnover) >= keys_) {
    progress_ -= keys_;
    tick();
  }
  if (++admitted_ % kAdmissionsPerChore == 0) do_chores();
  const auto ghost = ghosts_.take(hash);
  return seal(ghost ? used(*ghost, entry) : stamped(0));
}

Mark AdaptivePolicy::touch(Mark mark, std::uint64_t /*hash*/, const Entry& entry) {
  return seal(used(open(mark), entry));
}

void AdaptivePolicy::removed(Mark mark, std::uint64_t hash, const Entry& /*entry*/, Cause cause) {
  if (cause != Cause::evicted) return;
  learning_ = true;
  const std::size_t keys = keyspace().size();
  if (!ghosts_.shrink_toward(keys) && evicted_ % kSamplesPerVictim == 0) ghosts_.grow_toward(keys);
  ghosts_.put(hash, aged(open(mark)), [this](Bits bits) { return model_.score(cohort_of(bits)); });
  if (++evicted_ >= std::max<std::size_t>(kTicksPerTurnover, keys / 4)) learn();
}

// Victims are chosen several at a time, so that their entries are fetched from memory together.
Policy::Choice AdaptivePolicy::choose(Slice& slice) {
  if (const auto victim = sampler().take(scope())) return *victim;
  const std::size_t victims = std::clamp<std::size_t>(
      sampler().keys_in(scope()) / (8 * kSamplesPerVictim), 1, kMostVictimsAtOnce);
  const UnixTime now = keyspace().clock().now();
  const auto ticks = static_cast<unsigned>(std::min<std::size_t>(ticks_made_, kTicksPerTurnover));
  const double tick_ms = 1000 * (start_of(0) - start_of(ticks)) / std::max(ticks, 1U);
  const auto by_promise = [&](Slot slot) { return rank(slot, now, tick_ms); };
  do {
    if (!sampler().sample(scope(), victims * kSamplesPerVictim, victims, Sampler::Reads::entries,
                          by_promise, slice)) {
      return {Choice::Outcome::none};
    }
    if (const auto victim = sampler().take(scope())) return *victim;
  } while (!slice.over());
  return {Choice::Outcome::out_of_time};
}

double AdaptivePolicy::rank(Slot slot, UnixTime now, double tick_ms) {
  const Bits bits = open(slot.mark());
  const auto cohort = cohort_of(bits);
  model_.count_held(cohort);
  double worth = model_.score(cohort);
  if (slot.has_deadline()) {
    // By about the chance that the next hit comes before the deadline.
    const double life_ms = std::max(
        static_cast<double>(slot.entry()->deadline().ms()) - static_cast<double>(unix_ms(now)),
        1.0);
    worth *= life_ms / (life_ms + tick_ms * std::min<double>(1 / worth, kTicksPerTurnover));
  }
  if (settings().goal == EvictionGoal::misses) {
    constexpr std::size_t kTableShare = 16;
    worth /= static_cast<double>(slot.entry()->memory() + kTableShare);
  }
  constexpr double kTieBreak = 1e-9;  // The older goes first.
  return worth * (1 - kTieBreak * age_of(bits));
}

SweptPolicy::Bits AdaptivePolicy::encode(const AccessHistory& history) const {
  const unsigned frequency = std::max<unsigned>(history.frequency.value_or(0), kFirstFrequency);
  const std::uint64_t idle = history.idle_seconds.value_or(0);
  unsigned age = 0;
  for (unsigned step = kTicks / 2; step > 0 && idle > 0; step /= 2) {
    if (age + step <= kOldest && idle_at(age + step - 1) < idle) age += step;
  }
  return stamped(std::min(frequency - kFirstFrequency, HitModel::kCounts - 1), age);
}

AccessHistory AdaptivePolicy::decode(Bits bits) const {
  return {idle_at(age_of(bits)), static_cast<std::uint8_t>(kFirstFrequency + bits / kTicks)};
}

std::uint64_t AdaptivePolicy::idle_at(unsigned age) const {
  if (age == 0) return 0;
  return static_cast<std::uint64_t>(
      std::max(static_cast<double>(seconds()) - std::floor(start_of(age - 1)), 0.0));
}

// A slow tick is four times as long as the recent mean, so it is rare beside real traffic, and
// ticks lengthen without it rather than let every key grow as old as can be.
void AdaptivePolicy::keep_time() {
  constexpr unsigned kRecent = 1024;
  const auto now = static_cast<double>(seconds());
  const double past = start_of(static_cast<unsigned>(std::min<std::size_t>(ticks_made_, kRecent)));
  if (now - std::floor(start_of(0)) >= std::max(1.0, 4 * (now - past) / kRecent)) {
    if (learning_) key_ticks_ += static_cast<double>(keys_);
    tick();
  }
  forget_candidates();
  constexpr int kPagesAtOnce = 1024;
  const std::size_t keys = keyspace().size();
  for (int i = 0; i < kPagesAtOnce && ghosts_.shrink_toward(keys); ++i) {
  }
}

SweptPolicy::Bits AdaptivePolicy::aged(Bits bits) const {
  return stamped(bits / kTicks, std::min(age_of(bits), kOldest));
}

void AdaptivePolicy::tick() {
  keys_ = std::max<std::size_t>(keyspace().size(), kTicksPerTurnover);
  progress_ = std::min(progress_, keys_);
  if (tick_ - swept_at_ + kOldest + 1 >= kTicks) return;
  ++ticks_made_;
  tick_starts_[++tick_ % kTicks] = precise_seconds();
}

void AdaptivePolicy::do_chores() {
  constexpr std::size_t kGhostSlots = 2 * kAdmissionsPerChore;
  sweep_part(keys_ / kAdmissionsPerChore);
  ghost_slots_seen_ += kGhostSlots;
  ghosts_.patrol(kGhostSlots, [this](Bits bits) {
    if (age_of(bits) > (kOldest + kTicks) / 2) return false;
    ++ghosts_seen_;
    model_.count_ghost(cohort_of(bits));
    return true;
  });
}

void AdaptivePolicy::learn() {
  const auto share = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
  };
  const std::size_t keys = keyspace().size();
  model_.learn(
      key_ticks_ * share(sampler().keys_in(scope()), keys),
      key_ticks_ * share(ghosts_.capacity(), keys) * share(ghosts_seen_, ghost_slots_seen_));
  evicted_ = ghosts_seen_ = ghost_slots_seen_ = 0;
  key_ticks_ = 0;
}

}  // namespace mayfly
