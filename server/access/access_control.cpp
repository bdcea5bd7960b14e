#include "server/access/access_control.h"

namespace mayfly {

std::unique_ptr<Part> make_access_control(Node& /*node*/) { return std::make_unique<Part>(); }

void add_access_control_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
