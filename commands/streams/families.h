// The rows of the stream commands, a file for each kind.
#pragma once

#include <span>

#include "commands/command.h"

namespace mayfly::streams {

std::span<const Command> adding_commands();
std::span<const Command> removal_commands();
std::span<const Command> reading_commands();
std::span<const Command> group_commands();
std::span<const Command> pending_commands();
std::span<const Command> info_commands();

}  // namespace mayfly::streams
