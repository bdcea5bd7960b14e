// Estimates the miss ratio at other values of `maxmemory`, from a sample of keys, in fixed memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/replication_state.h"

namespace mayfly {

class Entry;
class Keyspace;

// Keys are sampled by hash (SHARDS), and run through model caches scaled down by the same share.
// Only reads count as requests, so a miss and the write that fills it are one. It works while there
// is a `maxmemory`, and starts afresh when that changes.
class MissCurve {
 public:
  static constexpr std::array<double, 5> kScales{0.25, 0.5, 1, 2, 4};

  struct Point {
    double scale;
    std::uint64_t maxmemory;
    double miss_ratio;
  };

  explicit MissCurve(Keyspace& keyspace);
  ~MissCurve();

  // Gives an estimate for each scale, over recent reads, or none until there have been enough.
  std::vector<Point> points() const;

  // `found` is null on a miss.
  void read(DbIndex db, std::uint64_t hash, const Entry* found) {
    ++reads_;
    misses_ += found == nullptr ? 1 : 0;
    if (sampled(hash)) read_sample(db, hash, found);
  }
  void written(DbIndex db, std::uint64_t hash, const Entry& entry) {
    if (sampled(hash)) write_sample(db, hash, entry);
  }
  void deleted(DbIndex db, std::uint64_t hash) {
    if (sampled(hash)) delete_sample(db, hash);
  }
  void replaced(DbIndex db);

  // Follows the settings and the clock.
  void maintain();

 private:
  class Sample;

  // These bits of a hash choose neither its bucket nor its tag.
  static std::uint32_t lot_of(std::uint64_t hash) { return (hash >> 32) & 0xffffff; }
  bool sampled(std::uint64_t hash) const { return lot_of(hash) < threshold_; }

  void read_sample(DbIndex db, std::uint64_t hash, const Entry* found);
  // The share of the present data that a cache of `kScales[scale]` times the size would not hold.
  double share_left_out(std::size_t scale) const;
  void write_sample(DbIndex db, std::uint64_t hash, const Entry& entry);
  void delete_sample(DbIndex db, std::uint64_t hash);
  void set_threshold(std::uint32_t threshold);
  void restart();
  // Halves the share of keys that are sampled.
  void thin();
  void thin_if_full();

  std::uint32_t threshold_ = 0;
  std::uint64_t reads_ = 0;
  std::uint64_t misses_ = 0;
  Keyspace& keyspace_;
  std::unique_ptr<Sample> sample_;
  std::int64_t maxmemory_ = 0;
  std::uint64_t sampled_reads_ = 0;
  std::array<double, kScales.size()> misses_at_{};  // Scaled up to all keys.
};

}  // namespace mayfly
