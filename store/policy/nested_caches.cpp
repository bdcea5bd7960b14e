#include "store/policy/nested_caches.h"

#include <algorithm>
#include <utility>

namespace mayfly {

NestedCaches::Misses NestedCaches::read(Name name, bool refill_follows) {
  const auto found = index_.find(id_of(name));
  if (found == index_.end()) return Misses{}.set();
  const Place key = found->second;
  Misses misses{(1U << key->segment) - 1};
  if (key->ttl > 0ms) {
    for (std::size_t cache = 0; cache < kCaches; ++cache) {
      if (!misses[cache] && !key->deadlines[cache].is_due(now_)) continue;
      misses.set(cache);
      key->deadlines[cache] = Deadline::after(now_, key->ttl.count(), 1ms).value_or(Deadline{});
    }
  }
  key->skips_write = refill_follows ? static_cast<std::uint8_t>((~misses).to_ulong()) : 0;
  const bool grows = key->segment > 0;
  move_to_front(key, 0);
  if (grows) spill();
  return misses;
}

void NestedCaches::write(Name name, std::uint64_t bytes, Deadline deadline) {
  const auto [found, added] = index_.try_emplace(id_of(name));
  if (added) found->second = segments_[0].insert(segments_[0].begin(), Key{name});
  const Place key = found->second;
  move_to_front(key, 0);
  bytes_[0] += bytes - std::exchange(key->bytes, bytes);
  const std::int64_t end = std::max(deadline.ms(), unix_ms(now_) + 1);
  key->ttl = deadline.is_set() ? Milliseconds{end - unix_ms(now_)} : 0ms;
  const Misses skips{std::exchange(key->skips_write, 0)};
  for (std::size_t cache = 0; cache < kCaches; ++cache) {
    if (!skips[cache] || !deadline.is_set()) key->deadlines[cache] = deadline;
  }
  spill();
}

void NestedCaches::erase(Name name) {
  if (const auto found = index_.find(id_of(name)); found != index_.end()) erase(found->second);
}

void NestedCaches::erase_if(FunctionRef<bool(Name)> doomed) {
  erase_keys_if([&](const Key& key) { return doomed(key.name); });
}

void NestedCaches::erase_expired() {
  erase_keys_if([this](const Key& key) { return std::ranges::max(key.deadlines).is_due(now_); });
}

void NestedCaches::move_to_front(Place key, std::size_t segment) {
  segments_[segment].splice(segments_[segment].begin(), segments_[key->segment], key);
  bytes_[key->segment] -= key->bytes;
  bytes_[segment] += key->bytes;
  key->segment = static_cast<std::uint8_t>(segment);
}

void NestedCaches::spill() {
  std::uint64_t before = 0;
  for (std::size_t cache = 0; cache < kCaches; before += bytes_[cache++]) {
    while (before + bytes_[cache] > capacities_[cache]) {
      const auto last = std::prev(segments_[cache].end());
      cache + 1 < kCaches ? move_to_front(last, cache + 1) : erase(last);
    }
  }
}

void NestedCaches::erase(Place key) {
  bytes_[key->segment] -= key->bytes;
  index_.erase(id_of(key->name));
  segments_[key->segment].erase(key);
}

void NestedCaches::erase_keys_if(FunctionRef<bool(const Key&)> doomed) {
  for (auto& segment : segments_) {
    for (auto next = segment.begin(); next != segment.end();) {
      if (const auto key = next++; doomed(*key)) erase(key);
    }
  }
}

}  // namespace mayfly
