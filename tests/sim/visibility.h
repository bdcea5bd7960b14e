// Checks what a node's clients see against what it holds: all that is alive, and nothing that is
// due.
#pragma once

#include "common/replication_state.h"
#include "tests/support/cluster.h"

namespace mayfly {

// Returns how many due keys and fields the node was holding.
std::size_t check_visibility(Cluster& cluster, Machine& machine, DbIndex db);

}  // namespace mayfly
