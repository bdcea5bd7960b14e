// A command's row in the forms that COMMAND INFO and COMMAND DOCS give it.
#pragma once

#include "commands/command_table.h"
#include "common/resp/reply.h"

namespace mayfly::basic {

// Each includes the command's subcommands.
void write_info(Reply& reply, const CommandTable& table, const Command& command);
// Writes the command's name, and then a map of its docs.
void write_docs(Reply& reply, const CommandTable& table, const Command& command);

void write_key_flags(Reply& reply, KeyUse use);

}  // namespace mayfly::basic
