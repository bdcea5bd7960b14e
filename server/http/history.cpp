#include "server/http/history.h"

#include "commands/executor.h"
#include "common/info.h"
#include "common/part.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

std::string primary_in(const Info& info) {
  if (const auto* elected = info.find("failover_primary")) return elected->value;
  const auto* host = info.find("master_host");
  const auto* port = info.find("master_port");
  if (host != nullptr && port != nullptr) return host->value + ":" + port->value;
  // A member names no primary while it loads its data.
  return info.number("failover_enabled") == 0 ? "self" : "";
}

}  // namespace

void History::advance(const Services& services, PartList& parts, SteadyTime now) {
  constexpr std::size_t kMostReadings = 181;
  if (now < next_) return;
  next_ = now + 1s;
  constexpr std::string_view kSections[] = {"replication", "failover"};
  Info info{kSections};
  parts.report(info);
  const KeyspaceCounters& keys = services.keyspace.counters();
  readings_.push_back({services.clock.now(), services.executor.meter().commands_run(), keys.hits,
                       keys.misses, keys.expired, keys.evicted, keys.deleted,
                       services.keyspace.used_memory(), primary_in(info),
                       static_cast<std::uint64_t>(info.number("failover_term"))});
  if (readings_.size() > kMostReadings) readings_.pop_front();
}

}  // namespace mayfly
