// What `doctor` says of a migration: one that is under way, one that stopped, and what one leaves.
#pragma once

#include <span>

#include "ctl/doctor/checks.h"

namespace mayfly::ctl {

std::span<const Check> migration_checks();

bool is_importing(const Observation& node);

}  // namespace mayfly::ctl
