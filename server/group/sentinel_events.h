// The messages by which Sentinel's clients hear of a failover, and the addresses that they are
// given.
#pragma once

#include <cstdint>
#include <optional>

#include "replication/election/status.h"

namespace mayfly {

class PubSub;
class Session;

// Which listener a client came by. It is given the addresses that are usable from that side.
enum class Side : std::uint8_t { inside, outside };

Side side_of(const Session& session);
Address address_of(const election::MemberStatus& member, Side side);
// The member that has this as its name, or as any address that it announces.
std::optional<election::MemberId> member_at(const election::GroupStatus& status,
                                            const Address& address);

// Whether it is subscribed to one of Sentinel's channels, by name or by a pattern.
bool hears_sentinel_events(const Session& session);

void publish_changes(PubSub& pubsub, const election::GroupStatus& before,
                     const election::GroupStatus& after,
                     std::optional<election::MemberId> last_primary);

}  // namespace mayfly
