// Lets the tools that read a snapshot take an AOF of Redis in its place.
#pragma once

#include <optional>
#include <string>

#include "ctl/backup/snapshot_file.h"

namespace mayfly::ctl {

struct OpenedBackup {
  Outcome outcome = Exit::ok;
  std::optional<SnapshotFile> file;  // If the outcome is ok.
  bool is_aof = false;
};

// `path` is a snapshot, a single-file AOF, a manifest, or a folder that has one manifest in it or
// in its appendonlydir. An AOF is replayed in memory, and saved to a scratch file.
OpenedBackup open_backup(const std::string& path);

}  // namespace mayfly::ctl
