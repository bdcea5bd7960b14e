// What the state of the AOF and the dumps means for clients' writes.
#pragma once

#include <optional>
#include <string_view>

#include "common/position.h"

namespace mayfly {

// How far the replication stream has got into an AOF that a restart would load.
struct AofOffsets {
  static constexpr Offset kNone{-1};  // Until this history's first base is on the disk.

  Offset durable = kNone;  // Written or, under `appendfsync always`, synced.
  Offset synced = kNone;
};

// Persistence keeps it up to date. It is plain data, since each batch of commands looks at it.
struct StorageState {
  bool aof_on = false;
  // Nothing while the AOF is off, or has been switched on by CONFIG SET and has no base yet.
  std::optional<AofOffsets> aof;
  bool aof_failing = false;  // The node then acts as paused.
  bool congested = false;    // So much is waiting for the AOF that writers should wait.
  std::string_view refusal;  // The MISCONF error that writes get, if they do.
};

}  // namespace mayfly
