// The table of every command that a node has. It is the same for all nodes, and never changes.
#pragma once

#include "commands/command_table.h"

namespace mayfly {

const CommandTable& all_commands();

}  // namespace mayfly
