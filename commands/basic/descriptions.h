// A command's row in the forms that COMMAND INFO and COMMAND DOCS give it.
#pragma once

#include "commands/command_table.h"
#include "common/resp/reply.h"

namespace mayfly::basic {

// Each includes the command's subcommands.
void write_info(Reply& reply, const CommandTable& table, const Command& command);
// Its name, and then a map.
void write_docs(Reply& reply, const CommandTable& table, const Command& command);

// What the command may do to its keys. A row does not tell them apart.
void write_key_flags(Reply& reply, const Command& command);

}  // namespace mayfly::basic
