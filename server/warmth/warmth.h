// Keeps what replicas know of the use of keys roughly current.
#pragma once

#include <memory>

#include "server/part.h"

namespace mayfly {

class CommandTable;
class Node;

std::unique_ptr<Part> make_warmth(Node& node);
void add_warmth_commands(CommandTable& table);

}  // namespace mayfly
