// What SCRIPT and FUNCTION share.
#pragma once

#include "commands/call.h"
#include "commands/scripting/routine.h"

namespace mayfly {

inline Scripts& scripts_of(Call& call) { return call.services().scripts; }

// The whole of a KILL subcommand.
void kill_running(Call& call, RoutineKind kind);
// Checks the arguments of a FLUSH subcommand, and replies only with an error.
bool accepts_flush(Call& call);

void add_function_commands(CommandTable& table);

}  // namespace mayfly
