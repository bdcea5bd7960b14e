#include "server/digests/digests.h"

namespace mayfly {

std::unique_ptr<Part> make_digests(Node& /*node*/) { return std::make_unique<Part>(); }

void add_digests_commands(CommandTable& /*table*/) {}

}  // namespace mayfly
