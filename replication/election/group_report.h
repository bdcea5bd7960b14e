// A member's view of its group, for people: in INFO and in the log.
#pragma once

#include "common/info.h"
#include "replication/election/status.h"

namespace mayfly {

void report_group(Info::Writer& out, const election::GroupStatus& status, SteadyTime now);
void log_changes(const election::GroupStatus& before, const election::GroupStatus& after);

}  // namespace mayfly
