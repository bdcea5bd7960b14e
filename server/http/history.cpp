#include "server/http/history.h"

#include "commands/executor.h"
#include "server/node.h"
#include "store/keyspace.h"

namespace mayfly {

void History::advance(Node& node, SteadyTime now) {
  constexpr std::size_t kMostReadings = 181;
  if (now < next_) return;
  next_ = now + 1s;
  const KeyspaceCounters& keys = node.keyspace().counters();
  readings_.push_back({node.clock().now(), node.services().executor.meter().commands_run(),
                       keys.hits, keys.misses, keys.expired, keys.evicted, keys.deleted,
                       node.keyspace().used_memory()});
  if (readings_.size() > kMostReadings) readings_.pop_front();
}

}  // namespace mayfly
