// Learns how many hits a key earns for the time that it takes up room, by its age and its uses.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace mayfly {

// This is hit density, after LHD (Beckmann, Chen and Cidon, NSDI 2018). Ages are in ticks.
class HitModel {
 public:
  static constexpr unsigned kCounts = 16;
  static constexpr unsigned kAges = 2048;

  // Keys that agree in their count and, roughly, their age.
  using Cohort = std::size_t;
  static Cohort cohort(unsigned count, unsigned age) { return count * kBins + kBinOfAge[age]; }

  HitModel() { rescore(); }

  // The hits to expect for each tick that such a key is kept, if it is kept for the best time.
  float score(Cohort cohort) const { return scores_[cohort]; }

  void count_hit(Cohort cohort) { ++hits_[cohort]; }
  void count_held(Cohort cohort) { ++held_[cohort]; }
  void count_ghost(Cohort cohort) { ++ghosts_[cohort]; }

  // Takes in what was counted since the last call. In that time keys were held for `held_ticks` in
  // all, and remembered as ghosts for `ghost_ticks`; the counts say how that was shared out.
  void learn(double held_ticks, double ghost_ticks);

 private:
  static constexpr std::size_t kBins = 20;
  static constexpr std::array<unsigned, kBins + 1> kEdges{
      0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, kAges};
  static constexpr auto kBinOfAge = [] {
    std::array<std::uint8_t, kAges> bins{};
    for (std::uint8_t bin = 0; bin < kBins; ++bin) {
      std::fill(bins.begin() + kEdges[bin], bins.begin() + kEdges[bin + 1], bin);
    }
    return bins;
  }();

  template <typename T>
  using ByCohort = std::array<T, kCounts * kBins>;

  void rescore();

  ByCohort<float> scores_{};
  ByCohort<double> hits_{};
  ByCohort<double> exposure_{};
  ByCohort<std::uint64_t> held_{};
  ByCohort<std::uint64_t> ghosts_{};
};

}  // namespace mayfly
