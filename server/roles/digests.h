// Digests of the whole keyspace, which all nodes take at one offset.
#pragma once

#include <memory>

#include "common/part.h"

namespace mayfly {

class CommandTable;
class Node;

std::unique_ptr<Part> make_digests(Node& node);
void add_digests_commands(CommandTable& table);

}  // namespace mayfly
