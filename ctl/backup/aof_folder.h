// Opens a node's AOF for reading, even while the node runs.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "ctl/cli/tool.h"
#include "persistence/aof/journal.h"

namespace mayfly::ctl {

struct AofFolder {
  Outcome outcome = Exit::ok;        // The rest counts only if this is ok.
  std::unique_ptr<Journal> journal;  // It has at least one generation.
  std::filesystem::path path;        // Canonical.
};

// `path` is the AOF's own folder, or the node's `dir` that holds it under its usual name.
AofFolder open_aof(const std::string& path);

}  // namespace mayfly::ctl
