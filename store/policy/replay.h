// Replays a trace through the real store and policies, on a clock of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/settings/settings.h"
#include "store/db_view.h"
#include "store/keyspace.h"

namespace mayfly {

// It plays the primary's part: after each write it reaps what is due, then evicts until all fits.
class Replay {
 public:
  explicit Replay(const EvictionSettings& eviction, std::uint64_t seed = 1);

  // Reads a key and, on a miss, stores it. A `ttl` of zero is none. Returns whether it hit.
  bool request(std::string_view key, std::size_t value_size, Milliseconds ttl = 0ms);
  bool read(std::string_view key) { return db().find(key) != nullptr; }
  void write(std::string_view key, std::size_t value_size, Milliseconds ttl = 0ms);
  void remove(std::string_view key) { db().remove(key); }
  // Moves the clock, and does the upkeep that falls due.
  void advance(std::chrono::nanoseconds by);
  // Returns false if the policy has nothing left to evict.
  bool make_room();

  double miss_ratio();
  Keyspace& keyspace() { return keyspace_; }
  EvictionSettings& settings() { return settings_.eviction; }
  DbView db(DbIndex index = 0) { return DbView{keyspace_, index, access_}; }

 private:
  class AtOnce final : public Worker {
   public:
    void post(Task job, Task then) override;
    void wait_until_idle() override {}
  };

  bool reap_one();

  Settings settings_;
  ManualClock clock_;
  Random random_;
  AtOnce freer_;
  Keyspace keyspace_;
  Access access_;
  SteadyTime next_upkeep_{};
  std::string value_;
};

// The reference: the misses of exact LRU holding `capacity` keys.
std::uint64_t exact_lru_misses(std::span<const std::uint64_t> keys, std::size_t capacity);

}  // namespace mayfly
