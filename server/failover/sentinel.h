// A group as Sentinel's clients know it: the SENTINEL queries, and the events that they listen for.
// Every member plays both a data node and a Sentinel.
#pragma once

#include <optional>

#include "replication/election/status.h"

namespace mayfly {

class CommandTable;
class PubSub;

void add_sentinel_commands(CommandTable& table);

void publish_changes(PubSub& pubsub, const election::GroupStatus& before,
                     const election::GroupStatus& after,
                     std::optional<election::MemberId> last_primary);

// The member that has this as its name, or as any address that it announces.
std::optional<election::MemberId> member_at(const election::GroupStatus& status,
                                            const Address& address);

}  // namespace mayfly
