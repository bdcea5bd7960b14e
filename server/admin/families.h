// The families of commands that need a client's connection, and through it the node.
#pragma once

#include "commands/command.h"

namespace mayfly {

class CommandTable;

// The flags of a command that concerns the connection or the node, and not its data.
inline constexpr CommandFlags kAboutServer = kNoScript | kLoading | kStale;

void add_connection_commands(CommandTable& table);
void add_client_commands(CommandTable& table);
void add_pubsub_commands(CommandTable& table);
void add_server_commands(CommandTable& table);
void add_replication_commands(CommandTable& table);

}  // namespace mayfly
