// Users, and what they may do.
#pragma once

#include <memory>

#include "server/part.h"

namespace mayfly {

class CommandTable;
class Node;

std::unique_ptr<Part> make_access_control(Node& node);
void add_access_control_commands(CommandTable& table);

}  // namespace mayfly
