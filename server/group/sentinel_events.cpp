#include "server/group/sentinel_events.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/glob.h"
#include "server/clients/pubsub.h"
#include "server/clients/session.h"

namespace mayfly {

using namespace election;

namespace {

void publish_to(Side side, PubSub& pubsub, const GroupStatus& before, const GroupStatus& after,
                std::optional<MemberId> last_primary) {
  const auto primary = after.primary ? after.primary : last_primary;
  if (!primary) return;
  const auto publish = [&](std::string_view channel, const std::string& message) {
    pubsub.publish_to([side](const Session& session) { return side_of(session) == side; }, channel,
                      message);
  };
  const auto place = [&](MemberId id) {
    const Address address = address_of(after.members[id], side);
    return fmt::format("{} {}", address.host, address.port);
  };
  const auto describe = [&](MemberId id) {
    if (id == primary) return fmt::format("master {} {}", after.group, place(id));
    return fmt::format("slave {} {} @ {} {}", address_of(after.members[id], side).text(), place(id),
                       after.group, place(*primary));
  };
  const bool switched = primary != last_primary;
  if (switched) {
    publish("+switch-master", fmt::format("{} {} {}", after.group,
                                          place(last_primary.value_or(*primary)), place(*primary)));
  }
  for (MemberId id = 0; id < after.members.size() && !before.members.empty(); ++id) {
    const bool in_contact = after.members[id].in_contact;
    const auto old_id = before.find(after.members[id].name);
    if ((switched || !old_id) && id != primary) publish("+slave", describe(id));
    if (old_id && in_contact != before.members[*old_id].in_contact) {
      publish(in_contact ? "-sdown" : "+sdown", describe(id));
    }
  }
}

}  // namespace

Side side_of(const Session& session) {
  return session.endpoints().outside ? Side::outside : Side::inside;
}

Address address_of(const MemberStatus& member, Side side) {
  const auto& announced = member.report.profile.addresses;
  if (announced.empty()) return *Address::parse(member.name);
  return side == Side::outside ? announced.back() : announced.front();
}

void publish_changes(PubSub& pubsub, const GroupStatus& before, const GroupStatus& after,
                     std::optional<MemberId> last_primary) {
  if (!pubsub.has_listeners()) return;
  for (const Side side : {Side::inside, Side::outside}) {
    publish_to(side, pubsub, before, after, last_primary);
  }
}

bool hears_sentinel_events(const Session& session) {
  // These are all the channels that libraries watch for a failover, though not all are published.
  constexpr std::string_view kChannels[] = {"+switch-master", "+slave", "+sdown",
                                            "-sdown",         "+odown", "-odown"};
  const auto& [channels, patterns, shard_channels] = session.state.subscriptions;
  for (const std::string_view channel : kChannels) {
    if (channels.contains(channel)) return true;
    for (const std::string& pattern : patterns) {
      if (glob_matches(pattern, channel)) return true;
    }
  }
  return false;
}

std::optional<MemberId> member_at(const GroupStatus& status, const Address& address) {
  for (MemberId id = 0; id < status.members.size(); ++id) {
    const MemberStatus& member = status.members[id];
    if (equals_ignoring_case(member.name, address.text()) ||
        std::ranges::count(member.report.profile.addresses, address) > 0) {
      return id;
    }
  }
  return std::nullopt;
}

}  // namespace mayfly
