#include "common/settings/replication_settings.h"

#include <fmt/core.h>

#include "common/settings/bindings.h"
#include "common/text.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<DisklessLoad> kDisklessLoads[] = {
    {"disabled", DisklessLoad::disabled},
    {"on-empty-db", DisklessLoad::on_empty_db},
    {"swapdb", DisklessLoad::swapdb},
    {"flushdb", DisklessLoad::flushdb},
    {"flush-before-load", DisklessLoad::flush_before_load},
};

Binding primary_address(std::optional<Address>& field) {
  return {.set = [&field](Words words) -> Status {
            if (words.empty() || equals_ignoring_case(joined(words), "no one")) {
              field.reset();
              return {};
            }
            const auto address = Address::parse(joined(words, ":"));
            if (!address || words.size() > 2) {
              return Error{"argument must be a host and a port from 1 to 65535, or 'no one'"};
            }
            field = *address;
            return {};
          },
          .get =
              [&field] {
                return field ? fmt::format("{} {}", quote_word(field->host), field->port) : "";
              },
          .accepts = "a host and a port",
          .shape = Binding::Shape::words};
}

// The name is restricted because it goes into INFO and other replies that are split at spaces,
// commas and line ends.
Binding host_name(std::string& field) {
  Binding binding = text(field);
  binding.set = [set = std::move(binding.set)](Words words) -> Status {
    if (is_plain_word(words[0]) && words[0].find(',') == words[0].npos) return set(words);
    return Error{"argument must be a host name or an IP address"};
  };
  binding.accepts = "a host";
  return binding;
}

}  // namespace

void add_replication_settings(SettingTable& table, ReplicationSettings& replication) {
  table.area("Replication");
  table.add({.name = "replicaof",
             .alias = "slaveof",
             .value = primary_address(replication.replicaof),
             .change = Change::at_start,
             .summary = "The primary to follow; the command REPLICAOF changes it while running."});
  table.add({.name = "masteruser",
             .alias = "primaryuser",
             .value = text(replication.masteruser),
             .summary = "The user that a replica logs in to its primary as."});
  table.add({.name = "masterauth",
             .alias = "primaryauth",
             .value = text(replication.masterauth),
             .secret = true,
             .summary = "The password that a replica gives its primary."});
  table.add(
      {.name = "repl-backlog-size",
       .value = bytes(replication.backlog_size, 1),
       .summary =
           "How much of the stream is kept, so that a replica can resume without a full sync."});
  table.add({.name = "repl-timeout",
             .value = seconds(replication.timeout, 1),
             .summary = "The silence after which either end drops a link."});
  table.add({.name = "repl-ping-replica-period",
             .alias = "repl-ping-slave-period",
             .value = seconds(replication.ping_period, 1),
             .summary = "How often a primary pings its replicas."});
  table.add({.name = "repl-throttle-lag",
             .value = bytes(replication.throttle_lag),
             .summary =
                 "Writers wait while a streaming replica has yet to acknowledge this much; 0 "
                 "for never."});
  table.add(
      {.name = "repl-diskless-sync",
       .value = yes_no(replication.diskless_sync),
       .summary = "Sends a full sync's snapshot as it is made, and not from a file in `dir`."});
  table.add({.name = "repl-diskless-load",
             .value = one_of(replication.diskless_load, kDisklessLoads),
             .summary =
                 "Unless `disabled`, a replica receives a snapshot into memory, and not into "
                 "`dir`; with `on-empty-db`, only if it has no keys."});
  table.add({.name = "repl-diskless-sync-delay",
             .value = seconds(replication.diskless_sync_delay),
             .summary = "How long a full sync waits for more replicas to share its snapshot."});
  table.add({.name = "replica-serve-stale-data",
             .alias = "slave-serve-stale-data",
             .value = yes_no(replication.serve_stale_data),
             .summary = "Whether a replica answers reads while its link is down."});
  table.add({.name = "replica-read-only",
             .alias = "slave-read-only",
             .value = only("yes",
                           "replicas are always read-only: their own writes would make them differ "
                           "from the primary"),
             .summary = "Replicas never take writes."});
  table.add({.name = "replica-ignore-maxmemory",
             .alias = "slave-ignore-maxmemory",
             .value = only("yes",
                           "replicas never evict: they would lose keys that the primary still has"),
             .summary = "Replicas never evict; they follow their primary's DELs."});
  table.add({.name = "replica-priority",
             .alias = "slave-priority",
             .value = integer(replication.priority),
             .summary =
                 "A failover prefers the replica with the lowest, and never promotes one with 0."});
  table.add({.name = "replica-announced",
             .value = yes_no(replication.announced),
             .summary = "Whether Sentinel tells clients of this replica."});
  table.add({.name = "replica-announce-ip",
             .alias = "slave-announce-ip",
             .value = host_name(replication.announce_ip),
             .summary = "The address that a replica reports to its primary, if not the one that it "
                        "connects from."});
  table.add({.name = "replica-announce-port",
             .alias = "slave-announce-port",
             .value = integer(replication.announce_port, 0, 65535),
             .summary = "The port that a replica reports to its primary; 0 for `port`."});
  table.add({.name = "min-replicas-to-write",
             .alias = "min-slaves-to-write",
             .value = integer(replication.min_replicas_to_write),
             .summary = "A primary refuses writes with fewer replicas in touch than this."});
  table.add({.name = "min-replicas-max-lag",
             .alias = "min-slaves-max-lag",
             .value = seconds(replication.min_replicas_max_lag),
             .summary = "How recently a replica must have acknowledged to count as in touch."});
}

}  // namespace mayfly
