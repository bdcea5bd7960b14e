// A command's arguments as the slow log and MONITOR may show them.
#pragma once

#include <string_view>
#include <vector>

#include "commands/command.h"

namespace mayfly {

class SettingTable;

// Of a command with kSecret, only what is known to be harmless is kept, so that a password is
// hidden even when the word before it was mistyped.
std::vector<std::string_view> redacted(const Command& command, Args args,
                                       const SettingTable& settings);

}  // namespace mayfly
