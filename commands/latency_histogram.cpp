#include "commands/latency_histogram.h"

#include <cmath>
#include <numeric>

namespace mayfly {

std::uint64_t LatencyHistogram::count() const {
  return std::reduce(counts_.begin(), counts_.end());
}

std::uint64_t LatencyHistogram::count_below(Elapsed limit) const {
  return std::reduce(counts_.begin(), counts_.begin() + bucket_of(limit));
}

Elapsed LatencyHistogram::percentile(double percent) const {
  const double rank = std::max(std::ceil(static_cast<double>(count()) * percent / 100), 1.0);
  std::int64_t edge = kFirst;
  std::uint64_t seen = 0;
  for (const std::uint64_t in_bucket : counts_) {
    ++edge;
    seen += in_bucket;
    if (static_cast<double>(seen) >= rank) break;
  }
  return Elapsed{std::bit_cast<double>(edge << kDroppedBits)};
}

}  // namespace mayfly
