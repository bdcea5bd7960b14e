// What operators use to find out why a node is slow.
#pragma once

#include <memory>

#include "server/part.h"

namespace mayfly {

class CommandTable;
class Node;

std::unique_ptr<Part> make_diagnosis(Node& node);
void add_diagnosis_commands(CommandTable& table);

}  // namespace mayfly
