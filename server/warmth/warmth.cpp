#include "server/warmth/warmth.h"

namespace mayfly {

std::unique_ptr<Part> make_warmth(Node& /*node*/) { return std::make_unique<Part>(); }

void add_warmth_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
