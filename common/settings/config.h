// A node's configuration: read from a file and flags, and shown and changed by CONFIG.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/resp/request.h"
#include "common/result.h"
#include "common/settings/settings.h"

namespace mayfly {

struct Config {
  Settings settings;
  std::string file;                  // Absolute, or empty if there is none.
  std::vector<std::string> notices;  // Messages to log at start.
  // The values given to those of Redis's settings that have no effect here.
  std::map<std::string_view, std::string> ignored;
  // The settings that an included file gives, which a rewrite must therefore override.
  std::set<std::string_view> included;
};

// Reads `[FILE] [--name value...]... [-]`, in redis.conf's syntax. Later values win. `dir` comes
// out absolute. An error has a line for each fault, which names the file and line, or the flag.
Result<Config> load_config(std::span<const std::string> argv_without_program);

// The names that match any of the globs, in any letter case, with their values.
std::vector<std::pair<std::string, std::string>> config_get(const Config& config, Args patterns);

// Makes all the changes or none. An error's message is the whole reply.
Status config_set(Config& config, Args names_and_values);

// The text of a file that gives the present settings. Comments, order, and lines that are still
// true stay as they were. `user_lines`, if given, replace the file's own.
Result<std::string> rewritten_config(
    const Config& config, std::string_view old_file_text,
    const std::optional<std::vector<std::string>>& user_lines = {});

// The text of docs/configuration.md.
std::string settings_markdown();

std::string_view name_of(EvictionPolicy policy);

}  // namespace mayfly
