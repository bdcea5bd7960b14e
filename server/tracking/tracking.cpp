#include "server/tracking/tracking.h"

namespace mayfly {

std::unique_ptr<Part> make_tracking(Node& /*node*/) { return std::make_unique<Part>(); }

void add_tracking_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
