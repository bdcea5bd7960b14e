#include "server/http/history.h"

#include "commands/executor.h"
#include "store/keyspace.h"

namespace mayfly {

void History::advance(const Services& services, SteadyTime now) {
  constexpr std::size_t kMostReadings = 181;
  if (now < next_) return;
  next_ = now + 1s;
  const KeyspaceCounters& keys = services.keyspace.counters();
  readings_.push_back({services.clock.now(), services.executor.meter().commands_run(), keys.hits,
                       keys.misses, keys.expired, keys.evicted, keys.deleted,
                       services.keyspace.used_memory()});
  if (readings_.size() > kMostReadings) readings_.pop_front();
}

}  // namespace mayfly
