// The rows of each file of collection commands.
#pragma once

#include <span>

#include "commands/command.h"

namespace mayfly::collections {

std::span<const Command> hash_commands();
std::span<const Command> hash_expiry_commands();
std::span<const Command> hash_access_commands();
std::span<const Command> list_commands();
std::span<const Command> list_pop_commands();
std::span<const Command> set_commands();
std::span<const Command> set_algebra_commands();
std::span<const Command> zset_commands();
std::span<const Command> zset_range_commands();
std::span<const Command> zset_pop_commands();
std::span<const Command> zset_algebra_commands();
std::span<const Command> sort_commands();

}  // namespace mayfly::collections
