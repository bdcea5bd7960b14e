// A cache to replay a trace on: a primary's own store and eviction, on a clock that is moved by
// hand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/settings/settings.h"
#include "primary/evictor.h"
#include "primary/reaper.h"
#include "store/db_view.h"
#include "store/keyspace.h"

namespace mayfly::ctl {

// No time passes during a request, so each write finishes the eviction that a server would spread
// over several turns.
class SimulatedCache {
 public:
  explicit SimulatedCache(const EvictionSettings& eviction, std::uint64_t seed = 1);

  // Reads a key and, on a miss, stores it. A `ttl` of zero is none. Returns whether it hit.
  bool request(std::string_view key, std::size_t value_size, Milliseconds ttl = 0ms);
  bool read(std::string_view key) { return db().find(key) != nullptr; }
  void write(std::string_view key, std::size_t value_size, Milliseconds ttl = 0ms);
  void remove(std::string_view key) { db().remove(key); }
  // Moves the clock, and does the upkeep that falls due.
  void advance(std::chrono::nanoseconds by);
  // Returns whether the data fits. It does not if the policy has nothing left to evict.
  bool make_room();

  double miss_ratio();
  Keyspace& keyspace() { return keyspace_; }
  EvictionSettings& settings() { return settings_.eviction; }
  DbView db(DbIndex index = 0) { return DbView{keyspace_, index, access_}; }

 private:
  class InlineWorker final : public Worker {
   public:
    void post(Task job, Task then) override;
    void wait_until_idle() override {}
  };

  Settings settings_;
  ManualClock clock_;
  Random random_;
  InlineWorker freer_;
  Keyspace keyspace_;
  Reaper reaper_{keyspace_};
  Evictor evictor_{keyspace_, reaper_};
  mayfly::Access access_;
  SteadyTime next_upkeep_{};
  std::string value_;
};

}  // namespace mayfly::ctl
