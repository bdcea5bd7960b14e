// Finds a node's AOF, and opens it for reading, even while the node runs.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "ctl/cli/tool.h"
#include "persistence/aof/journal.h"

namespace mayfly::ctl {

struct AofPlace {
  std::filesystem::path dir;  // The node's. It is not the parent of `aof` if that was a link.
  std::filesystem::path aof;  // Canonical.
};

// `path` is the AOF's own folder, or the node's `dir` that holds it under its usual name.
Result<AofPlace> find_aof(const std::string& path);

struct AofFolder {
  Outcome outcome = Exit::ok;        // The rest counts only if this is ok.
  std::unique_ptr<Journal> journal;  // It has at least one generation.
  std::filesystem::path path;        // Canonical.
  // If set, the journal is only what could be salvaged, and may end early or have gaps.
  std::optional<Error> damage;
};

// Takes the same paths as `find_aof`. It warns of unsynced writes that are left out.
AofFolder open_aof(const std::string& path);

// For a salvaged AOF: up to which offset it can be read, and what is damaged.
Outcome damage_outcome(const AofFolder& aof);

// On standard error, with --json too.
void warn_of_aof(std::string_view warning);

// The error's message, less the advice to run `aof repair`.
std::string without_advice(const Error& error);

}  // namespace mayfly::ctl
