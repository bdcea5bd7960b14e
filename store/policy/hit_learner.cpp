#include "store/policy/hit_learner.h"

namespace mayfly {
namespace {

constexpr std::size_t kArrivalsPerPatrol = 16;

}  // namespace

bool HitLearner::arrive() {
  if (learning_) key_ticks_ += kTicksPerTurnover;
  if (++arrivals_ % kArrivalsPerPatrol == 0) patrol();
  if ((progress_ += kTicksPerTurnover) < keys_) return false;
  progress_ -= keys_;
  return true;
}

void HitLearner::idle() {
  if (learning_) key_ticks_ += static_cast<double>(keys_);
}

void HitLearner::recount(std::size_t keys) {
  keys_ = std::max<std::size_t>(keys, kTicksPerTurnover);
  progress_ = std::min(progress_, keys_);
}

bool HitLearner::evicted(std::uint64_t hash, Bits bits, std::size_t keys, std::size_t candidates) {
  learning_ = true;
  if (!ghosts_.shrink_toward(candidates) && evicted_ % kSamplesPerVictim == 0) {
    ghosts_.grow_toward(candidates);
  }
  ghosts_.put(hash, aged(bits), [this](Bits ghost) { return model_.score(cohort_of(ghost)); });
  return ++evicted_ >= std::max<std::size_t>(kTicksPerTurnover, keys / 4);
}

void HitLearner::learn(std::size_t keys, std::size_t candidates) {
  const auto share = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
  };
  model_.learn(key_ticks_ * share(candidates, keys), key_ticks_ * share(ghosts_.capacity(), keys) *
                                                         share(ghosts_seen_, ghost_places_seen_));
  evicted_ = ghosts_seen_ = ghost_places_seen_ = 0;
  key_ticks_ = 0;
}

void HitLearner::shrink_toward(std::size_t keys) {
  constexpr int kPagesAtOnce = 1024;
  for (int i = 0; i < kPagesAtOnce && ghosts_.shrink_toward(keys); ++i) {
  }
}

void HitLearner::patrol() {
  constexpr std::size_t kPlaces = 2 * kArrivalsPerPatrol;
  ghost_places_seen_ += kPlaces;
  ghosts_.patrol(kPlaces, [this](Bits bits) {
    if (age_of(bits) > (kOldest + kTicks) / 2) return false;
    ++ghosts_seen_;
    model_.count_ghost(cohort_of(bits));
    return true;
  });
}

}  // namespace mayfly
