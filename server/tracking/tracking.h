// Tells clients when the keys that they cache have changed.
#pragma once

#include <memory>

#include "server/part.h"

namespace mayfly {

class CommandTable;
class Node;

std::unique_ptr<Part> make_tracking(Node& node);
void add_tracking_commands(CommandTable& table);

}  // namespace mayfly
