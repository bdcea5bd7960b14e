#include "store/policy/hit_model.h"

#include <cmath>
#include <numeric>

namespace mayfly {
namespace {

constexpr double kMemory = 0.95;  // The weight that the past keeps at each `learn`.
constexpr double kPriorHits = 2;

}  // namespace

void HitModel::learn(double held_ticks, double ghost_ticks) {
  const auto share_out = [this](double ticks, ByCohort<std::uint64_t>& counts) {
    const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
    if (total == 0) return;
    for (Cohort i = 0; i < counts.size(); ++i) {
      exposure_[i] += ticks / total * static_cast<double>(counts[i]);
    }
    counts = {};
  };
  share_out(held_ticks, held_);
  share_out(ghost_ticks, ghosts_);
  rescore();
  for (double& hits : hits_) hits = hits < 1e-9 ? 0 : hits * kMemory;
  for (double& ticks : exposure_) ticks = ticks < 1e-9 ? 0 : ticks * kMemory;
}

// Until there is evidence, a key's rate of hits is taken to rise with its count and fall with age.
void HitModel::rescore() {
  for (unsigned count = 0; count < kCounts; ++count) {
    const Cohort first = cohort(count, 0);
    std::array<double, kBins> wait{};   // The mean ticks between hits.
    std::array<double, kBins> unhit{};  // The chance of passing through the bin with none.
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      const double prior_wait = 4.0 * (kEdges[bin] + kEdges[bin + 1] + 2) / (count + 1);
      wait[bin] =
          (exposure_[first + bin] + kPriorHits * prior_wait) / (hits_[first + bin] + kPriorHits);
      unhit[bin] = std::exp(-static_cast<double>(kEdges[bin + 1] - kEdges[bin]) / wait[bin]);
    }
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      double best = 0;
      double waiting = 1;
      double hits = 0;
      double ticks = 0;
      for (std::size_t last = bin; last < kBins; ++last) {
        const double hit_here = waiting * (1 - unhit[last]);
        hits += hit_here;
        ticks += hit_here * wait[last];
        best = std::max(best, hits / ticks);
        waiting *= unhit[last];
      }
      scores_[first + bin] = static_cast<float>(best);
    }
  }
}

}  // namespace mayfly
