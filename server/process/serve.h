// Runs a Node in the real world: sockets, threads, files and signals.
#pragma once

#include "common/result.h"
#include "common/settings/config.h"

namespace mayfly {

// Returns only if the node cannot start. Once it has, it ends the process when it stops.
Error serve(Config config);

}  // namespace mayfly
