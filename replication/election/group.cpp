#include "replication/election/group.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"

namespace mayfly::election {
namespace {

constexpr std::size_t kMaxName = 300;

bool is_name(std::string_view text) {
  return !text.empty() && text.size() <= kMaxName && is_plain_word(text);
}

}  // namespace

Result<Group> Group::make(std::string name, std::vector<std::string> members, std::string_view self,
                          Milliseconds timeout) {
  if (!is_name(name)) return Error{fmt::format("'{}' cannot name a group", printable(name))};
  if (members.empty() || members.size() > kMaxMembers) {
    return Error{fmt::format("a group has 1 to {} members, not {}", kMaxMembers, members.size())};
  }
  if (timeout < kMinTimeout || timeout > kMaxTimeout) {
    return Error{fmt::format("the failover timeout must be from {} to {} ms", kMinTimeout.count(),
                             kMaxTimeout.count())};
  }
  for (std::string& member : members) {
    if (!is_name(member)) return Error{fmt::format("'{}' cannot name a member", printable(member))};
    member = lower_case(member);
  }
  std::sort(members.begin(), members.end());
  if (const auto twin = std::adjacent_find(members.begin(), members.end()); twin != members.end()) {
    return Error{fmt::format("the member {} is listed twice", *twin)};
  }

  Group group{.name = std::move(name), .members = std::move(members), .timeout = timeout};
  for (const std::string& member : group.members) {
    group.roster += group.roster.empty() ? member : " " + member;
  }
  const auto own_id = group.find(self);
  if (!own_id) {
    return Error{fmt::format("this node, {}, is not one of {}", printable(self), group.roster)};
  }
  group.self = *own_id;
  return group;
}

std::optional<MemberId> Group::find(std::string_view member) const {
  for (MemberId id = 0; id < size(); ++id) {
    if (equals_ignoring_case(members[id], member)) return id;
  }
  return std::nullopt;
}

}  // namespace mayfly::election
