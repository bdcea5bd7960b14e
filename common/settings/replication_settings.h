// Settings for a node's links to its primary and its replicas.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "common/address.h"

namespace mayfly {

// Every choice but `disabled` keeps a full sync's snapshot in memory, `on_empty_db` only on a
// replica that has no keys.
enum class DisklessLoad : std::uint8_t {
  disabled,
  on_empty_db,
  swapdb,
  flushdb,
  flush_before_load
};

struct ReplicationSettings {
  std::optional<Address> replicaof;
  std::int64_t backlog_size = 10 << 20;
  std::chrono::seconds timeout{60};
  std::chrono::seconds ping_period{10};
  std::chrono::seconds diskless_sync_delay{0};
  bool diskless_sync = false;
  DisklessLoad diskless_load = DisklessLoad::disabled;
  std::int64_t throttle_lag = 8 << 20;
  bool serve_stale_data = true;
  std::int64_t priority = 100;
  bool announced = true;
  std::string announce_ip;
  std::int64_t announce_port = 0;
  std::int64_t min_replicas_to_write = 0;
  std::chrono::seconds min_replicas_max_lag{10};
  std::string masteruser;
  std::string masterauth;
};

}  // namespace mayfly
