#include "ctl/simulation/simulated_cache.h"

#include <algorithm>

namespace mayfly::ctl {

void SimulatedCache::InlineWorker::post(Task job, Task then) {
  job();
  if (then) then();
}

SimulatedCache::SimulatedCache(const EvictionSettings& eviction, std::uint64_t seed)
    : settings_{.eviction = eviction},
      random_{seed},
      keyspace_{settings_, clock_, random_, freer_},
      access_{clock_.now()} {
  advance(0ms);
}

bool SimulatedCache::request(std::string_view key, std::size_t value_size, Milliseconds ttl) {
  if (read(key)) return true;
  write(key, value_size, ttl);
  return false;
}

void SimulatedCache::write(std::string_view key, std::size_t value_size, Milliseconds ttl) {
  if (!make_room()) return;
  if (value_.size() < value_size) value_.resize(value_size);
  const auto deadline = ttl > 0ms ? Deadline::after(access_.now, ttl.count(), 1ms) : std::nullopt;
  db().set(key, std::string_view{value_}.substr(0, value_size), deadline.value_or(Deadline{}));
  make_room();
}

void SimulatedCache::advance(std::chrono::nanoseconds by) {
  clock_.advance(by);
  access_.now = clock_.now();
  if (clock_.steady() < next_upkeep_) return;
  next_upkeep_ = clock_.steady() + 100ms;
  for (bool more = true; more;) {
    TimeBudget budget{clock_};
    more = keyspace_.maintain(budget);
  }
}

bool SimulatedCache::make_room() {
  for (bool more = true; more;) more = evictor_.advance();
  const auto limit = static_cast<std::size_t>(settings_.eviction.maxmemory);
  return limit == 0 || keyspace_.used_memory() <= limit;
}

double SimulatedCache::miss_ratio() {
  const KeyspaceCounters& counters = keyspace_.counters();
  const std::uint64_t reads = std::max<std::uint64_t>(counters.hits + counters.misses, 1);
  return static_cast<double>(counters.misses) / static_cast<double>(reads);
}

}  // namespace mayfly::ctl
