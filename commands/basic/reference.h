// The reference page of the commands.
#pragma once

#include <string>

namespace mayfly {

class CommandTable;

// The whole of docs/commands.md.
std::string commands_markdown(const CommandTable& table);

}  // namespace mayfly
