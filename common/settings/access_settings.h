// Settings for who may do what.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mayfly {

struct UserLine {
  std::string origin;              // Where the line was given, for an error to name.
  std::vector<std::string> words;  // The name, then the rules.
};

// A `rename-command` line. The names are in lower case.
struct CommandRename {
  std::string origin;
  std::string from;
  std::string to;  // Empty if the command is taken away.
};

struct AccessSettings {
  std::string requirepass;
  std::string aclfile;
  std::vector<UserLine> users;         // The `user` lines as they were at start.
  std::vector<CommandRename> renames;  // In order: one may rename what another has renamed.
  bool all_channels = false;
  std::int64_t acllog_max_len = 128;
};

}  // namespace mayfly
