// Keeps what replicas know of the use of keys roughly current, so that a new primary does not evict
// blindly. Reads are not in the stream, so a replica asks for them on a connection of its own.
#pragma once

#include <memory>

#include "common/part.h"

namespace mayfly {

class CommandTable;
class Node;

std::unique_ptr<Part> make_access_hints(Node& node);
void add_access_hints_commands(CommandTable& table);

}  // namespace mayfly
