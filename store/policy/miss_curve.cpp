#include "store/policy/miss_curve.h"

#include <algorithm>
#include <utility>

#include "common/settings/settings.h"
#include "store/keyspace.h"
#include "store/policy/nested_caches.h"

namespace mayfly {
namespace {

constexpr std::uint32_t kLots = 1U << 24;
// One key in eight is sampled at first, and half as many each time that the sample fills.
constexpr std::uint32_t kFirstThreshold = kLots / 8;
constexpr std::size_t kMostKeys = 8192;
// The bounds on the sampled keys that `maxmemory` would hold, going by the mean size of a key.
constexpr double kFewestThatFit = 128;
constexpr double kMostThatFit = 4096;
// Among fewer keys, the table's first page would weigh too much to tell a mean.
constexpr std::size_t kKeysForAMean = 256;
constexpr std::uint64_t kFewestReads = 1000;
// The sampled reads that halve the weight of the past.
constexpr std::uint64_t kHalfLife = 1U << 17;
constexpr std::size_t kActual = 2;

static_assert(MissCurve::kScales.size() == NestedCaches::kCaches);
static_assert(MissCurve::kScales[kActual] == 1);

}  // namespace

class MissCurve::Sample {
 public:
  NestedCaches caches;
  std::size_t overhead = 0;  // Each key's share of the table, the index and the policy.
  SteadyTime next_purge{};
};

MissCurve::MissCurve(Keyspace& keyspace) : keyspace_{keyspace} {}

MissCurve::~MissCurve() = default;

// The sample gives the curve's shape. The true miss ratio sets its height, which makes up for the
// luck of the draw and for a policy that is not LRU.
std::vector<MissCurve::Point> MissCurve::points() const {
  std::vector<Point> points;
  if (!sample_ || reads_ < kFewestReads) return points;
  const auto actual = static_cast<double>(misses_);
  for (std::size_t i = 0; i < kScales.size(); ++i) {
    const double misses = i > kActual && misses_at_[kActual] > 0
                              ? actual * misses_at_[i] / misses_at_[kActual]
                              : actual + misses_at_[i] - misses_at_[kActual];
    points.push_back(
        {kScales[i],
         static_cast<std::uint64_t>(std::min(kScales[i] * static_cast<double>(maxmemory_), 0x1p63)),
         std::clamp(misses / static_cast<double>(reads_), 0.0, 1.0)});
  }
  return points;
}

void MissCurve::replaced(DbIndex db) {
  if (sample_) sample_->caches.erase_if([db](NestedCaches::Name name) { return name.db == db; });
}

void MissCurve::tend() {
  const EvictionSettings& settings = keyspace_.settings().eviction;
  const std::int64_t wanted = settings.miss_ratio_curve ? settings.maxmemory : 0;
  if (std::exchange(maxmemory_, wanted) != wanted) restart();
  if (!sample_) return;

  const std::size_t keys = keyspace_.size();
  const std::size_t used = keyspace_.used_memory();
  if (keys >= kKeysForAMean) {
    const double fit_per_lot = static_cast<double>(maxmemory_) / static_cast<double>(used) *
                               static_cast<double>(keys) / kLots;
    if (threshold_ < kFirstThreshold && threshold_ * fit_per_lot < kFewestThatFit) restart();
    while (threshold_ > 1 && threshold_ * fit_per_lot > kMostThatFit) thin();
  }
  std::size_t overhead = used;
  for (const DbIndex db : keyspace_.in_use()) overhead -= keyspace_.database(db).entry_memory();
  sample_->overhead = overhead / std::max(keys, kKeysForAMean);

  sample_->caches.set_time(keyspace_.clock().now());
  if (const auto now = keyspace_.clock().steady(); now >= sample_->next_purge) {
    sample_->caches.erase_expired();
    sample_->next_purge = now + 1s;
  }
}

void MissCurve::restart() {
  sample_ = maxmemory_ > 0 ? std::make_unique<Sample>() : nullptr;
  threshold_ = 0;
  reads_ = misses_ = sampled_reads_ = 0;
  misses_at_ = {};
  if (sample_) set_threshold(kFirstThreshold);
}

void MissCurve::read_sample(DbIndex db, std::uint64_t hash, const Entry* found) {
  auto misses = sample_->caches.read({db, hash}, found == nullptr);
  if (misses.all() && found != nullptr && !sample_->caches.knows({db, hash})) {
    // The key is older than the sample. All that is known is that it fits today.
    misses = (1U << kActual) - 1;
    write_sample(db, hash, *found);
  }
  if (misses.any()) {
    const double weight = static_cast<double>(kLots) / threshold_;
    for (std::size_t i = 0; i < kScales.size(); ++i) misses_at_[i] += misses[i] ? weight : 0;
  }
  if (++sampled_reads_ % kHalfLife != 0) return;
  reads_ /= 2;
  misses_ /= 2;
  for (double& count : misses_at_) count /= 2;
}

void MissCurve::write_sample(DbIndex db, std::uint64_t hash, const Entry& entry) {
  sample_->caches.write({db, hash}, entry.memory() + sample_->overhead, entry.deadline());
  if (sample_->caches.size() > kMostKeys && threshold_ > 1) thin();
}

void MissCurve::delete_sample(DbIndex db, std::uint64_t hash) { sample_->caches.erase({db, hash}); }

void MissCurve::set_threshold(std::uint32_t threshold) {
  threshold_ = threshold;
  const double share = static_cast<double>(maxmemory_) * threshold / kLots;
  std::array<std::uint64_t, kScales.size()> capacities{};
  std::ranges::transform(kScales, capacities.begin(), [share](double scale) {
    return static_cast<std::uint64_t>(share * scale);
  });
  sample_->caches.set_capacities(capacities);
}

void MissCurve::thin() {
  set_threshold(threshold_ / 2);
  sample_->caches.erase_if([this](NestedCaches::Name name) { return !sampled(name.hash); });
}

}  // namespace mayfly
