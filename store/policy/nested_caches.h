// Models of LRU caches of several sizes that see the same requests, and so share one list of keys.
#pragma once

#include <array>
#include <bitset>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <list>

#include "common/deadline.h"
#include "common/function_ref.h"
#include "common/stream_state.h"

namespace mayfly {

// Each cache holds its own segment of the list and those before it. A cache that misses is taken
// to be refilled at once with the key's last TTL, so each has its own deadline for a key.
class NestedCaches {
 public:
  static constexpr std::size_t kCaches = 5;
  using Misses = std::bitset<kCaches>;

  struct Name {
    DbIndex db;
    std::uint64_t hash;
  };

  std::size_t size() const { return index_.size(); }
  bool knows(Name name) const { return index_.contains(id_of(name)); }

  // Smallest first.
  void set_capacities(const std::array<std::uint64_t, kCaches>& bytes) { capacities_ = bytes; }
  void set_time(UnixTime now) { now_ = now; }

  // If `refill_follows`, the next write stands for the refill, which the caches that hit skip.
  Misses read(Name name, bool refill_follows);
  void write(Name name, std::uint64_t bytes, Deadline deadline);
  void erase(Name name);
  void erase_if(FunctionRef<bool(Name)> doomed);
  void erase_expired();

 private:
  struct Key {
    Name name;
    std::uint64_t bytes = 0;
    std::uint8_t segment = 0;
    std::uint8_t skips_write = 0;  // A bit for each cache.
    Milliseconds ttl{};
    std::array<Deadline, kCaches> deadlines{};
  };
  using Place = std::list<Key>::iterator;

  static std::uint64_t id_of(Name name) { return name.hash + name.db; }

  void move_to_front(Place key, std::size_t segment);
  void spill();
  void erase(Place key);
  void erase_keys_if(FunctionRef<bool(const Key&)> doomed);

  boost::unordered_flat_map<std::uint64_t, Place> index_;
  std::array<std::list<Key>, kCaches> segments_;
  std::array<std::uint64_t, kCaches> bytes_{};
  std::array<std::uint64_t, kCaches> capacities_{};
  UnixTime now_;
};

}  // namespace mayfly
