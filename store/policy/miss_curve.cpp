#include "store/policy/miss_curve.h"

#include <algorithm>

#include "common/settings/settings.h"
#include "store/keyspace.h"
#include "store/policy/nested_caches.h"

namespace mayfly {
namespace {

constexpr std::uint32_t kLots = 1U << 24;
// One key in eight is sampled at first, and half as many each time that the sample fills.
constexpr std::uint32_t kFirstThreshold = kLots / 8;
constexpr std::size_t kMostKeys = 8192;
// In sampled reads: the fewest that make an estimate, and how many halve the weight of the past.
constexpr std::uint64_t kFewestReads = 100;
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
  if (!sample_ || sampled_reads_ < kFewestReads) return points;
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
  if (const auto wanted = settings.miss_ratio_curve ? settings.maxmemory : 0;
      wanted != maxmemory_) {
    maxmemory_ = wanted;
    sample_ = wanted > 0 ? std::make_unique<Sample>() : nullptr;
    threshold_ = 0;
    reads_ = misses_ = sampled_reads_ = 0;
    misses_at_ = {};
    if (sample_) set_threshold(kFirstThreshold);
  }
  if (!sample_) return;
  sample_->caches.set_time(keyspace_.clock().now());
  std::size_t overhead = keyspace_.used_memory();
  for (const DbIndex db : keyspace_.in_use()) overhead -= keyspace_.database(db).entry_memory();
  constexpr std::size_t kKeysToShare = 256;  // Among fewer, the table's first page would weigh.
  sample_->overhead = overhead / std::max(keyspace_.size(), kKeysToShare);
  if (const auto now = keyspace_.clock().steady(); now >= sample_->next_purge) {
    sample_->caches.erase_expired();
    sample_->next_purge = now + 1s;
  }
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
  thin_if_full();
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

void MissCurve::thin_if_full() {
  if (sample_->caches.size() <= kMostKeys || threshold_ == 1) return;
  set_threshold(threshold_ / 2);
  sample_->caches.erase_if([this](NestedCaches::Name name) { return !sampled(name.hash); });
}

}  // namespace mayfly
