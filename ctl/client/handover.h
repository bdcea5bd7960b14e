// A planned change of primary, by FAILOVER.
#pragma once

#include "ctl/client/topology.h"

namespace mayfly::ctl {

// Asks the topology's primary to hand over to `successor`, or with null to a replica of its own
// choice, and waits until that one serves. Gives the new primary's address.
Result<Address> hand_over(const Topology& topology, const Topology::Node* successor);

}  // namespace mayfly::ctl
