// Lua scripts and functions.
#pragma once

namespace mayfly {

class CommandTable;
struct Services;

class Scripts {
 public:
  explicit Scripts(const Services& /*services*/) {}
};

void add_scripting_commands(CommandTable& table);

}  // namespace mayfly
