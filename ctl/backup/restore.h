// Restores a snapshot into a running primary, after checking all that could stop it half way.
// If a restore that replaces keys fails all the same, it puts the old ones back.
#pragma once

#include <cstdint>
#include <string>

#include "ctl/backup/snapshot_file.h"
#include "ctl/client/target.h"

namespace mayfly::ctl {

struct RestorePlan {
  // What becomes of the keys that the node already has.
  enum class Existing : std::uint8_t {
    refuse,
    replace,  // Those that match the pattern are deleted first.
    merge,    // They stay, unless the file has one of the same name.
  };

  Existing existing = Existing::refuse;
  std::string pattern = "*";  // Function libraries are restored only with "*".
  bool dry_run = false;
  bool skip_unsupported = false;
  bool rebase_ttl = false;
  bool no_undo = false;  // Whether to replace keys without first taking a copy of them.
};

// What a restore did or, after a dry run, would have done.
struct Restored {
  Outcome outcome = Exit::ok;
  std::string node;  // The primary at the end, which after a failover is not the one named.
  std::uint64_t keys = 0;
  std::uint64_t libraries = 0;
  std::uint64_t expired = 0;
  std::uint64_t unmatched = 0;
  Unsupported skipped;
  std::uint64_t keys_before = 0;  // How many keys the node held.
  std::uint64_t evicted = 0;      // How many the node evicted during the restore.
  std::uint64_t replicas = 0;
  std::uint64_t replicas_confirmed = 0;
};

Restored restore_snapshot(const std::string& path, const Target& node, const RestorePlan& plan);

}  // namespace mayfly::ctl
