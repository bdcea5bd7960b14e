#include "server/roles/replication_report.h"

#include <fmt/core.h>

#include "common/settings/settings.h"
#include "common/shared_clock.h"
#include "primary/feeds.h"
#include "server/group/membership.h"
#include "server/roles/planned_failover.h"
#include "server/roles/roles.h"
#include "server/roles/startup.h"

namespace mayfly {
namespace {

std::int64_t seconds_since(std::optional<SteadyTime> then, SteadyTime now) {
  return then ? count_of<std::chrono::seconds>(now - *then) : -1;
}

}  // namespace

void ReplicationReport::report_link(Info::Writer& out) const {
  const Replica& replica = needs_.replica;
  const SteadyTime now = needs_.clock.steady();
  const bool up = replica.stage() == Replica::Stage::streaming;
  const bool syncing =
      replica.stage() == Replica::Stage::downloading || replica.stage() == Replica::Stage::loading;
  const Address primary = replica.primary().value_or(Address{"?", 0});
  out.text("master_host", primary.host);
  out.text("master_port", NumberText{primary.port});
  out.text("master_link_status", up ? "up" : "down");
  out.gauge("master_last_io_seconds_ago", up ? seconds_since(replica.last_heard(), now) : -1);
  out.flag("master_sync_in_progress", syncing);
  out.gauge("slave_read_repl_offset", number_of(needs_.repl_log.offset()));
  out.gauge("slave_repl_offset", number_of(needs_.repl_log.offset()));
  if (syncing) out.gauge("master_sync_read_bytes", replica.sync_bytes_done());
  if (!up) {
    out.gauge("master_link_down_since_seconds", seconds_since(replica.down_since(), now));
    out.text("master_link_down_reason", replica.last_failure());
  }
  out.gauge("slave_priority", needs_.settings.priority);
  out.flag("slave_read_only", true);
  out.flag("replica_announced", needs_.settings.announced);
}

void ReplicationReport::report_feeds(Info::Writer& out) const {
  constexpr std::string_view kStates[] = {"wait_bgsave", "wait_bgsave", "send_bulk", "online"};
  const SteadyTime now = needs_.clock.steady();
  std::size_t count = 0;
  needs_.feeds.for_each([&](const Feed&) { ++count; });
  out.gauge("connected_slaves", count);
  if (needs_.settings.min_replicas_to_write > 0) {
    out.gauge("min_slaves_good_slaves", needs_.feeds.count_healthy(now));
  }
  std::size_t number = 0;
  needs_.feeds.for_each([&](const Feed& feed) {
    out.text(fmt::format("slave{}", number++),
             fmt::format("ip={},port={},state={},offset={},lag={}", feed.hello().address.host,
                         feed.hello().address.port, kStates[static_cast<int>(feed.stage())],
                         number_of(feed.applied().value_or(Offset{})),
                         seconds_since(feed.heard(), now)));
  });
}

// INFO counts offsets as the wire does, where the first byte is number 1.
void ReplicationReport::report_stream(Info::Writer& out) const {
  const ReplicationLog& repl_log = needs_.repl_log;
  const ReplicationState& state = repl_log.state();
  const bool branched = !state.previous_id.empty();
  out.text("master_replid", state.id);
  out.text("master_replid2", branched ? state.previous_id : std::string(40, '0'));
  out.gauge("master_repl_offset", number_of(state.offset));
  out.gauge("second_repl_offset", branched ? number_of(state.previous_end) + 1 : -1);
  out.flag("repl_backlog_active", repl_log.active());
  out.gauge("repl_backlog_size", needs_.settings.backlog_size);
  out.gauge("repl_backlog_first_byte_offset",
            repl_log.active() ? number_of(repl_log.backlog_start()) + 1 : 0);
  out.gauge("repl_backlog_histlen", state.offset - repl_log.backlog_start());
}

void ReplicationReport::report_loading(Info::Writer out) const {
  const Replica& replica = needs_.replica;
  out.flag("loading", needs_.role.loading());
  out.flag("async_loading", false);
  if (!needs_.role.loading()) return;
  const auto [done, total] = replica.stage() == Replica::Stage::loading
                                 ? std::pair{replica.sync_bytes_done(), replica.sync_bytes_total()}
                                 : needs_.startup.progress();
  out.gauge("loading_total_bytes", total);
  out.gauge("loading_loaded_bytes", done);
  out.gauge("loading_loaded_perc",
            total == 0 ? 0 : 100 * static_cast<double>(done) / static_cast<double>(total));
}

void ReplicationReport::reset_counters() { needs_.feeds.counters() = {}; }

void ReplicationReport::report(Info& info) {
  info.section(Section::failover).flag("failover_enabled", needs_.group.is_member());
  report_loading(info.section(Section::persistence));
  info.section(Section::memory).gauge("mem_replica_full_sync_buffer", needs_.replica.sync_memory());
  auto stats = info.section(Section::stats);
  stats.counter("sync_full", needs_.feeds.counters().full);
  stats.counter("sync_partial_ok", needs_.feeds.counters().partial_ok);
  stats.counter("sync_partial_err", needs_.feeds.counters().partial_refused);

  auto out = info.section(Section::replication);
  if (!out) return;
  const bool primary = needs_.role.appears_primary();
  out.text("role", primary ? "master" : "slave");
  if (!primary) report_link(out);
  report_feeds(out);
  const Membership& group = needs_.group;
  out.text("master_failover_state",
           group.handing_over() ? "failover-in-progress" : needs_.failover.state());
  report_stream(out);
  out.gauge("clock_skew_ms", needs_.clock.skew().count());
}

}  // namespace mayfly
