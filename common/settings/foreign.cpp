#include "common/settings/foreign.h"

#include "common/settings/bindings.h"

namespace mayfly {
namespace {

struct Foreign {
  std::string_view name;
  std::string_view redis_default{};
  std::string_view alias{};
};

constexpr Foreign kIgnored[] = {
    {"active-defrag-cycle-max", "25"},
    {"active-defrag-cycle-min", "1"},
    {"active-defrag-ignore-bytes", "104857600"},
    {"active-defrag-max-scan-fields", "1000"},
    {"active-defrag-threshold-lower", "10"},
    {"active-defrag-threshold-upper", "100"},
    {"active-expire-effort", "1"},
    {"activerehashing", "yes"},
    {"always-show-logo", "no"},
    {"aof-load-truncated", "yes"},
    {"aof-rewrite-cpulist", "", "aof_rewrite_cpulist"},
    {"aof-rewrite-incremental-fsync", "yes"},
    {"aof-timestamp-enabled", "no"},
    {"aof-use-rdb-preamble", "yes"},
    {"appendfilename", "appendonly.aof"},
    {"bgsave-cpulist", "", "bgsave_cpulist"},
    {"bio-cpulist", "", "bio_cpulist"},
    {"cluster-allow-pubsubshard-when-down", "yes"},
    {"cluster-allow-reads-when-down", "no"},
    {"cluster-allow-replica-migration", "yes"},
    {"cluster-announce-bus-port", "0"},
    {"cluster-announce-hostname"},
    {"cluster-announce-human-nodename"},
    {"cluster-announce-ip"},
    {"cluster-announce-port", "0"},
    {"cluster-announce-tls-port", "0"},
    {"cluster-config-file", "nodes.conf"},
    {"cluster-link-sendbuf-limit", "0"},
    {"cluster-migration-barrier", "1"},
    {"cluster-node-timeout", "15000"},
    {"cluster-port", "0"},
    {"cluster-preferred-endpoint-type", "ip"},
    {"cluster-replica-no-failover", "no", "cluster-slave-no-failover"},
    {"cluster-replica-validity-factor", "10", "cluster-slave-validity-factor"},
    {"cluster-require-full-coverage", "yes"},
    {"crash-log-enabled", "yes"},
    {"crash-memcheck-enabled", "yes"},
    {"disable-thp", "yes"},
    {"dynamic-hz", "yes"},
    {"enable-module-command", "no"},
    {"enable-protected-configs", "no"},
    {"ignore-warnings"},
    {"io-threads-do-reads", "no"},
    {"jemalloc-bg-thread", "yes"},
    {"list-compress-depth", "0"},
    {"locale-collate"},
    {"lua-replicate-commands", "yes"},
    {"max-new-connections-per-cycle", "10"},
    {"max-new-tls-connections-per-cycle", "1"},
    {"maxmemory-eviction-tenacity", "10"},
    {"no-appendfsync-on-rewrite", "no"},
    {"oom-score-adj", "no"},
    {"oom-score-adj-values", "0 200 800"},
    {"proc-title-template", "{title} {listen-addr} {server-mode}"},
    {"propagation-error-behavior", "ignore"},
    {"rdb-del-sync-files", "no"},
    {"rdb-save-incremental-fsync", "yes"},
    {"rdbchecksum", "yes"},
    {"rdbcompression", "yes"},
    {"repl-backlog-ttl", "3600"},
    {"repl-disable-tcp-nodelay", "no"},
    {"repl-diskless-sync-max-replicas", "0"},
    {"replica-ignore-disk-write-errors", "no"},
    {"sanitize-dump-payload", "no"},
    {"server-cpulist", "", "server_cpulist"},
    {"set-proc-title", "yes"},
    {"shutdown-timeout", "10"},
    {"supervised", "no"},
    {"syslog-enabled", "no"},
    {"syslog-facility", "local0"},
    {"syslog-ident", "redis"},
    {"tls-cluster", "no"},
    {"tls-dh-params-file"},
    {"tls-session-cache-size", "20480"},
    {"tls-session-cache-timeout", "300"},
    {"tls-session-caching", "yes"},
};

constexpr Foreign kRefused[] = {
    {"bind-source-addr"},
    {"cluster-enabled", "no"},
    {"hide-user-data-from-log", "no"},
    {"loadmodule"},
    {"rename-command"},
    {"shutdown-on-sigint", "default"},
    {"shutdown-on-sigterm", "default"},
    {"socket-mark-id", "0"},
};

Binding remembered(Config& config, const Foreign& foreign) {
  return {.set =
              [&](Words words) {
                config.ignored[foreign.name] = setting::joined(words);
                return Status{};
              },
          .get =
              [&] {
                const auto given = config.ignored.find(foreign.name);
                return given == config.ignored.end() ? std::string{foreign.redis_default}
                                                     : given->second;
              },
          .shape = Binding::Shape::phrase};
}

}  // namespace

SettingTable table_of(Config& config) {
  SettingTable table{config.settings};
  table.area(kIgnoredArea);
  for (const Foreign& foreign : kIgnored) {
    if (table.find(foreign.name) != nullptr) continue;
    table.add({.name = foreign.name, .alias = foreign.alias, .value = remembered(config, foreign)});
  }
  table.area(kRefusedArea);
  for (const Foreign& foreign : kRefused) {
    if (table.find(foreign.name) != nullptr) continue;
    table.add(
        {.name = foreign.name,
         .value = setting::only(foreign.redis_default,
                                "mayfly does not support this, and ignoring it would be unsafe"),
         .secret = true});
  }
  return table;
}

}  // namespace mayfly
