#include "store/policy/replay.h"

#include <algorithm>
#include <list>
#include <unordered_map>

namespace mayfly {

void Replay::AtOnce::post(Task job, Task then) {
  job();
  if (then) then();
}

Replay::Replay(const EvictionSettings& eviction, std::uint64_t seed)
    : settings_{.eviction = eviction},
      random_{seed},
      keyspace_{settings_, clock_, random_, freer_},
      access_{clock_.now()} {
  advance(0ms);
}

bool Replay::request(std::string_view key, std::size_t value_size, Milliseconds ttl) {
  if (read(key)) return true;
  write(key, value_size, ttl);
  return false;
}

void Replay::write(std::string_view key, std::size_t value_size, Milliseconds ttl) {
  if (!make_room()) return;
  if (value_.size() < value_size) value_.resize(value_size);
  const auto deadline = ttl > 0ms ? Deadline::after(access_.now, ttl.count(), 1ms) : std::nullopt;
  db().set(key, std::string_view{value_}.substr(0, value_size), deadline.value_or(Deadline{}));
  make_room();
}

void Replay::advance(std::chrono::nanoseconds by) {
  clock_.advance(by);
  access_.now = clock_.now();
  if (clock_.steady() < next_upkeep_) return;
  next_upkeep_ = clock_.steady() + 100ms;
  for (bool more = true; more;) {
    TimeBudget budget{clock_};
    more = keyspace_.maintain(budget);
  }
}

bool Replay::make_room() {
  const auto limit = static_cast<std::size_t>(settings_.eviction.maxmemory);
  while (limit > 0 && keyspace_.used_memory() > limit) {
    if (reap_one()) continue;
    TimeBudget budget{clock_};
    const auto choice = keyspace_.policy().choose(budget);
    if (choice.outcome == Policy::Choice::Outcome::none) return false;
    if (choice.entry != nullptr) keyspace_.remove(choice.db, *choice.entry, Cause::evicted);
  }
  return true;
}

double Replay::miss_ratio() {
  const KeyspaceCounters& counters = keyspace_.counters();
  const std::uint64_t reads = std::max<std::uint64_t>(counters.hits + counters.misses, 1);
  return static_cast<double>(counters.misses) / static_cast<double>(reads);
}

bool Replay::reap_one() {
  for (const DbIndex db : keyspace_.in_use()) {
    Database& database = keyspace_.database(db);
    while (database.index().earliest().is_due(access_.now)) {
      const EntryRef* ref = database.correct_bound(database.index().earliest_bucket());
      if (ref == nullptr || !ref->entry()->deadline().is_due(access_.now)) continue;
      keyspace_.remove(db, *ref->entry(), Cause::expired);
      return true;
    }
  }
  return false;
}

std::uint64_t exact_lru_misses(std::span<const std::uint64_t> keys, std::size_t capacity) {
  std::list<std::uint64_t> order;
  std::unordered_map<std::uint64_t, std::list<std::uint64_t>::iterator> places;
  std::uint64_t misses = 0;
  for (const std::uint64_t key : keys) {
    if (const auto found = places.find(key); found != places.end()) {
      order.splice(order.begin(), order, found->second);
      continue;
    }
    ++misses;
    places.emplace(key, order.insert(order.begin(), key));
    if (order.size() <= capacity) continue;
    places.erase(order.back());
    order.pop_back();
  }
  return misses;
}

}  // namespace mayfly
