#include "ctl/simulation/trial.h"

#include <algorithm>
#include <cstring>
#include <list>

#include "ctl/simulation/simulated_cache.h"

namespace mayfly::ctl {
namespace {

using Kind = TraceRequest::Kind;

// Makes up a name for each numbered key, as long as its real name so that it takes the same memory.
class Names {
 public:
  explicit Names(const Trace& trace)
      : sizes_{trace.key_sizes},
        text_(std::max<std::size_t>(std::ranges::max(sizes_), sizeof(std::uint32_t)), '.') {}

  // Valid until the next call.
  std::string_view of(std::uint32_t key) {
    std::memcpy(text_.data(), &key, sizeof key);
    return {text_.data(), std::max<std::size_t>(sizes_[key], sizeof key)};
  }

 private:
  const std::vector<std::uint32_t>& sizes_;
  std::string text_;
};

// Returns whether the key was used or stored.
bool play(const TraceRequest& request, std::string_view name, SimulatedCache& cache) {
  const Milliseconds ttl{request.ttl_ms};
  if (request.wait_us > 0) cache.advance(std::chrono::microseconds{request.wait_us});
  if (request.kind == Kind::look_up) return cache.read(name);
  if (request.kind == Kind::read) cache.request(name, request.value_size, ttl);
  if (request.kind == Kind::write) cache.write(name, request.value_size, ttl);
  if (request.kind == Kind::remove) cache.remove(name);
  return request.kind != Kind::remove;
}

}  // namespace

double miss_ratio(const Trace& trace, const EvictionSettings& eviction) {
  SimulatedCache cache{eviction};
  Names names{trace};
  for (const TraceRequest& request : trace.requests) play(request, names.of(request.key), cache);
  return cache.miss_ratio();
}

double exact_lru_miss_ratio(const Trace& trace, std::int64_t maxmemory) {
  SimulatedCache cache{{.maxmemory = maxmemory, .miss_ratio_curve = false}};
  Names names{trace};
  std::list<std::uint32_t> order;  // Newest first. It may name keys that are gone.
  std::vector<std::list<std::uint32_t>::iterator> places(trace.key_sizes.size(), order.end());
  for (const TraceRequest& request : trace.requests) {
    if (!play(request, names.of(request.key), cache)) continue;
    auto& place = places[request.key];
    if (place == order.end()) place = order.insert(order.begin(), request.key);
    order.splice(order.begin(), order, place);
    while (!order.empty() && !cache.make_room()) {
      cache.remove(names.of(order.back()));
      places[order.back()] = order.end();
      order.pop_back();
    }
  }
  return cache.miss_ratio();
}

}  // namespace mayfly::ctl
