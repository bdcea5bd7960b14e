// Runs a Node in the real world: sockets, threads, files and signals.
#pragma once

#include "common/result.h"
#include "common/settings/config.h"

namespace mayfly {

// Returns only if the node cannot start or go on. After a clean shutdown it ends the process.
Error serve(Config config);

}  // namespace mayfly
