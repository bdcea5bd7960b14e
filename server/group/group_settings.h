// What a node's settings say of its failover group.
#pragma once

#include "common/folder.h"
#include "common/result.h"
#include "replication/election/message.h"

namespace mayfly {

struct Settings;

// Refuses settings that would silently do nothing for want of another.
Status check_failover_settings(const Settings& settings);
std::vector<Address> addresses_of(const election::Roster& roster);
// The port by which a ballot knows the node that founded its group.
std::uint16_t own_port(const Settings& settings);
// A lone node that founded a group has no `failover-peers` when it starts again. This gives it the
// list and the name that its ballot has.
Status resume_founded_group(Settings& settings, Folder& folder);
// The group that the settings describe, which must name this node in `failover-self`.
Result<election::Group> group_of(const Settings& settings);
// What this member tells the others about itself.
election::Profile profile_of(const Settings& settings);

}  // namespace mayfly
