#include "store/policy/miss_curve.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "common/settings/settings.h"
#include "store/keyspace.h"
#include "store/policy/model_cache.h"

namespace mayfly {
namespace {

constexpr std::uint32_t kLots = 1U << 24;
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

static_assert(MissCurve::kScales[kActual] == 1);

// One key in eight is sampled at first, and half as many each time that the sample fills. A tiny
// cache has more sampled, or its models would hold too few keys to say anything.
std::uint32_t first_threshold(std::int64_t maxmemory) {
  constexpr double kLeastModelBytes = 256 * 1024;
  const double share = std::clamp(kLeastModelBytes / static_cast<double>(maxmemory), 0.125, 1.0);
  return static_cast<std::uint32_t>(share * kLots);
}

Milliseconds life_of(const Entry& entry, UnixTime now) {
  if (!entry.deadline().is_set()) return 0ms;
  return Milliseconds{std::max(entry.deadline().ms(), unix_ms(now) + 1) - unix_ms(now)};
}

}  // namespace

class MissCurve::Sample {
 public:
  explicit Sample(const EvictionSettings& settings) {
    while (caches.size() < kScales.size()) caches.emplace_back(settings);
  }

  std::vector<ModelCache> caches;  // One for each scale.
  std::size_t overhead = 0;        // Each key's share of the table, the index and the policy.
  UnixTime now;
  SteadyTime next_purge{};
};

MissCurve::MissCurve(Keyspace& keyspace) : keyspace_{keyspace} {}

MissCurve::~MissCurve() = default;

// The sample gives the curve's shape. The true miss ratio sets its height, which makes up for the
// luck of the draw and for a policy that is not modelled.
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
  if (!sample_) return;
  for (auto& cache : sample_->caches) {
    cache.erase_if([db](ModelCache::Name name) { return name.db == db; });
  }
}

void MissCurve::maintain() {
  const EvictionSettings& settings = keyspace_.settings().eviction;
  const std::int64_t wanted = settings.miss_ratio_curve ? settings.maxmemory : 0;
  if (std::exchange(maxmemory_, wanted) != wanted) restart();
  if (!sample_) return;

  const std::size_t keys = keyspace_.size();
  const std::size_t used = keyspace_.used_memory();
  if (keys >= kKeysForAMean) {
    const double fit_per_lot = static_cast<double>(maxmemory_) / static_cast<double>(used) *
                               static_cast<double>(keys) / kLots;
    if (threshold_ < first_threshold(maxmemory_) && threshold_ * fit_per_lot < kFewestThatFit)
      restart();
    while (threshold_ > 1 && threshold_ * fit_per_lot > kMostThatFit) thin();
  }
  const std::size_t overhead = used - keyspace_.totals().all().entry_memory;
  sample_->overhead = overhead / std::max(keys, kKeysForAMean);

  sample_->now = keyspace_.clock().now();
  for (auto& cache : sample_->caches) cache.set_time(sample_->now);
  if (const auto now = keyspace_.clock().steady(); now >= sample_->next_purge) {
    for (auto& cache : sample_->caches) cache.erase_expired();
    sample_->next_purge = now + 1s;
  }
}

void MissCurve::restart() {
  sample_ = maxmemory_ > 0 ? std::make_unique<Sample>(keyspace_.settings().eviction) : nullptr;
  threshold_ = 0;
  reads_ = misses_ = sampled_reads_ = 0;
  misses_at_ = {};
  if (sample_) set_threshold(first_threshold(maxmemory_));
}

void MissCurve::read_sample(DbIndex db, std::uint64_t hash, const Entry* found) {
  auto& caches = sample_->caches;
  std::bitset<kScales.size()> misses;
  for (std::size_t i = 0; i < caches.size(); ++i) {
    misses[i] = !caches[i].read({db, hash}, found == nullptr);
  }
  if (misses.any() && found != nullptr) {
    // No application will refill the models that missed.
    Milliseconds ttl = life_of(*found, sample_->now);
    for (const auto& cache : caches) ttl = std::max(ttl, cache.ttl_of({db, hash}));
    for (std::size_t i = 0; i < caches.size(); ++i) {
      if (misses[i]) caches[i].write({db, hash}, found->memory() + sample_->overhead, ttl);
    }
  }
  const double weight = static_cast<double>(kLots) / threshold_;
  const bool is_older_than_sample = misses.all() && found != nullptr;
  for (std::size_t i = 0; i < caches.size(); ++i) {
    if (misses[i]) misses_at_[i] += weight * (is_older_than_sample ? share_left_out(i) : 1);
  }
  thin_if_full();
  if (++sampled_reads_ % kHalfLife != 0) return;
  reads_ /= 2;
  misses_ /= 2;
  for (double& count : misses_at_) count /= 2;
}

double MissCurve::share_left_out(std::size_t scale) const {
  if (scale >= kActual) return 0;
  const double room = kScales[scale] * static_cast<double>(maxmemory_);
  return std::max(1 - room / static_cast<double>(keyspace_.used_memory()), 0.0);
}

void MissCurve::write_sample(DbIndex db, std::uint64_t hash, const Entry& entry) {
  const Milliseconds ttl = life_of(entry, sample_->now);
  for (auto& cache : sample_->caches) {
    cache.write({db, hash}, entry.memory() + sample_->overhead, ttl);
  }
  thin_if_full();
}

void MissCurve::delete_sample(DbIndex db, std::uint64_t hash) {
  for (auto& cache : sample_->caches) cache.erase({db, hash});
}

void MissCurve::set_threshold(std::uint32_t threshold) {
  threshold_ = threshold;
  const double share = static_cast<double>(maxmemory_) * threshold / kLots;
  for (std::size_t i = 0; i < kScales.size(); ++i) {
    sample_->caches[i].set_capacity(static_cast<std::uint64_t>(share * kScales[i]));
  }
}

void MissCurve::thin() {
  set_threshold(threshold_ / 2);
  for (auto& cache : sample_->caches) {
    cache.erase_if([this](ModelCache::Name name) { return !sampled(name.hash); });
  }
}

void MissCurve::thin_if_full() {
  if (sample_->caches.back().size() > kMostKeys && threshold_ > 1) thin();
}

}  // namespace mayfly
