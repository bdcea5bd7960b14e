// Runs a migration's steps in order: the checks, the copy, its verification and the cutover.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ctl/cli/tool.h"
#include "ctl/migration/preflight.h"

namespace mayfly::ctl {

struct Migrated {
  // What has become of FROM.
  enum class Old : std::uint8_t { takes_writes, follows, cannot_follow, refuses_writes };

  Outcome outcome = Exit::ok;
  std::string from;
  std::string to;
  std::vector<Objection> objections;
  std::uint64_t keys = 0;
  bool verified = false;
  std::optional<Milliseconds> paused;  // Nothing unless the writes have moved.
  Old old = Old::takes_writes;
  std::vector<std::string> left_to_do;  // What failed after the cutover.
};

// Says what it is doing, line by line. `from` and `to` may be any members of their groups.
Migrated migrate(const Target& from, const Target& to, const MigrationPlan& plan, Console& console);

}  // namespace mayfly::ctl
