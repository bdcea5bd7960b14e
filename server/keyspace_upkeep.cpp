#include "server/keyspace_upkeep.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/executor.h"
#include "common/info.h"
#include "common/memory.h"
#include "common/settings/config.h"
#include "persistence/snapshot_queue.h"
#include "primary/reaper.h"
#include "replication/replication_log.h"
#include "server/node.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

void report_curve(Info::Writer stats, const MissCurve& curve) {
  constexpr std::string_view kNames[] = {"quarter", "half", "current", "double", "quadruple"};
  static_assert(std::size(kNames) == MissCurve::kScales.size());
  const auto points = curve.points();
  for (std::size_t i = 0; i < points.size(); ++i) {
    stats.gauge(fmt::format("estimated_hit_ratio_{}", kNames[i]), 1 - points[i].miss_ratio, 4);
  }
}

}  // namespace

SteadyTime KeyspaceUpkeep::advance(SteadyTime now) {
  constexpr auto kMaintenancePeriod = 10ms;
  node_.repl_log().trim();
  if (now >= next_maintenance_) {
    peak_memory_ = std::max(peak_memory_, node_.keyspace().used_memory());
    TimeBudget budget{node_.clock()};
    next_maintenance_ = node_.keyspace().maintain(budget) ? now : now + kMaintenancePeriod;
  }
  bool busy = next_maintenance_ <= now;
  if (!node_.snapshots().idle()) {
    TimeBudget budget{node_.clock()};
    busy |= node_.snapshots().advance(budget);
  }
  return busy ? now : kNever;
}

void KeyspaceUpkeep::report(Info& info) {
  Keyspace& keyspace = node_.keyspace();
  const UnixTime now = node_.clock().now();
  report_memory(info);
  info.section(Section::clients)
      .gauge("total_watched_keys", node_.services().executor.watches().size());
  if (auto stats = info.section(Section::stats)) {
    stats.counter("expired_keys", keyspace.counters().expired);
    stats.counter("expired_subkeys", keyspace.counters().expired_fields);
    stats.gauge("expiry_lag_ms", Reaper{keyspace}.lag(now).count());
    stats.counter("evicted_keys", keyspace.counters().evicted);
    stats.counter("deleted_keys", keyspace.counters().deleted);
    stats.counter("keyspace_hits", keyspace.counters().hits);
    stats.counter("keyspace_misses", keyspace.counters().misses);
    stats.counter("active_defrag_passes", keyspace.defragmenter().passes());
    report_curve(stats, keyspace.miss_curve());
  }
  auto databases = info.section(Section::keyspace);
  for (const DbIndex db : keyspace.in_use()) {
    const Database& database = keyspace.database(db);
    if (database.size() == 0) continue;
    databases.text(fmt::format("db{}", db),
                   fmt::format("keys={},expires={},avg_ttl={},subexpiry={}", database.size(),
                               database.keys_with_deadline(), database.mean_ttl(now).count(),
                               database.keys_with_field_deadline()));
  }
}

void KeyspaceUpkeep::report_memory(Info& info) {
  auto memory = info.section(Section::memory);
  if (!memory) return;
  Keyspace& keyspace = node_.keyspace();
  const std::size_t used = keyspace.used_memory();
  const std::size_t resident = resident_bytes();
  std::size_t entries = 0;
  for (const DbIndex db : keyspace.in_use()) entries += keyspace.database(db).entry_memory();
  peak_memory_ = std::max(peak_memory_, used);
  const EvictionSettings& eviction = node_.settings().eviction;

  memory.bytes("used_memory", used);
  memory.bytes("used_memory_rss", resident);
  memory.bytes("used_memory_peak", peak_memory_);
  memory.gauge("used_memory_overhead", used - entries);
  memory.gauge("used_memory_dataset", entries);
  memory.bytes("total_system_memory", system_memory_bytes());
  memory.bytes("maxmemory", static_cast<std::size_t>(eviction.maxmemory));
  memory.text("maxmemory_policy", name_of(eviction.policy));
  // An empty node would otherwise divide by nothing.
  constexpr std::size_t kLeastUsed = std::size_t{1} << 20;
  memory.gauge("mem_fragmentation_ratio",
               static_cast<double>(resident) / static_cast<double>(std::max(used, kLeastUsed)));
  memory.gauge("mem_fragmentation_bytes", resident - std::min(resident, used));
  memory.gauge("mem_replication_backlog", node_.repl_log().memory());
  memory.gauge("mem_total_replication_buffers", node_.repl_log().memory());
  memory.gauge("mem_snapshot_buffer", node_.snapshots().memory());
  memory.text("mem_allocator", "mimalloc");
  memory.flag("active_defrag_running", keyspace.defragmenter().running());
  memory.gauge("lazyfree_pending_objects", keyspace.pending_frees());
  memory.counter("lazyfreed_objects", keyspace.counters().lazily_freed);
}

void KeyspaceUpkeep::reset_counters() {
  node_.keyspace().counters() = {};
  peak_memory_ = 0;
}

Status KeyspaceUpkeep::reconfigure() {
  node_.keyspace().update_policy();
  return {};
}

}  // namespace mayfly
