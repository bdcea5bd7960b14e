// What FAILOVER asks for, in a failover group or outside one.
#pragma once

#include <optional>

#include "common/address.h"
#include "common/clock.h"

namespace mayfly {

struct FailoverPlan {
  std::optional<Address> successor;  // If none is named, the first replica to catch up.
  SteadyTime deadline = kNever;
  bool force = false;  // At the deadline, hand over all the same.
};

}  // namespace mayfly
