// `doctor`'s checks of whether a group would come through its next failover.
#pragma once

#include <span>

#include "ctl/doctor/checks.h"

namespace mayfly::ctl {

std::span<const Check> group_checks();

}  // namespace mayfly::ctl
