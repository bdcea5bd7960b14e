// Settings for snapshots and the AOF.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace mayfly {

// Save once `after` has passed since the last save, if there have been this many changes.
struct SavePoint {
  std::chrono::seconds after;
  std::int64_t changes;
};

enum class AppendFsync : std::uint8_t { always, everysec, no };

struct PersistenceSettings {
  std::vector<SavePoint> save{{std::chrono::seconds{3600}, 1},
                              {std::chrono::seconds{300}, 100},
                              {std::chrono::seconds{60}, 10'000}};
  std::string dbfilename = "dump.rdb";
  bool stop_writes_on_bgsave_error = true;
  std::int64_t snapshot_keep = 3;
  std::int64_t set_aside_keep = 3;
  bool appendonly = false;
  std::string appenddirname = "appendonlydir";
  std::string appendfilename = "appendonly.aof";
  // `appenddirname` as it was given, if that folder is another node's and this node has had to take
  // a different one. Redis's AOF is still looked for there.
  std::string shared_appenddirname;
  bool aof_load_truncated = true;
  AppendFsync appendfsync = AppendFsync::everysec;
  std::int64_t auto_aof_rewrite_percentage = 100;
  std::int64_t auto_aof_rewrite_min_size = 64 << 20;
  std::chrono::seconds aof_history{0};
  std::chrono::seconds aof_flush_history{3600};
};

}  // namespace mayfly
