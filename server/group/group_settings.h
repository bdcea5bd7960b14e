// What a node's settings say of its failover group.
#pragma once

#include "common/result.h"
#include "replication/election/message.h"

namespace mayfly {

struct Settings;

// Refuses settings that would silently do nothing for want of another.
Status check_failover_settings(const Settings& settings);
// The group that the settings describe, which must name this node in `failover-self`.
Result<election::Group> group_of(const Settings& settings);
// What this member tells the others about itself.
election::Profile profile_of(const Settings& settings);

}  // namespace mayfly
