#include "replication/election/group.h"

#include <fmt/core.h>

#include <utility>

#include "common/text.h"

namespace mayfly::election {

Result<Group> Group::make(std::string name, std::vector<std::string> members, std::string_view self,
                          Milliseconds timeout) {
  if (name.empty() || name.size() > kMaxName || !is_plain_word(name)) {
    return Error{fmt::format("'{}' cannot name a group", printable(name))};
  }
  const auto roster = Roster::make(std::move(members));
  if (!roster) return roster.error();
  if (timeout < kMinTimeout || timeout > kMaxTimeout) {
    return Error{fmt::format("the failover timeout must be from {} to {} ms", kMinTimeout.count(),
                             kMaxTimeout.count())};
  }
  const auto own_id = roster->find(self);
  if (!own_id) {
    return Error{fmt::format("this node, {}, is not one of {}", printable(self), roster->text())};
  }
  return Group{std::move(name), *roster, roster->members, *own_id, timeout};
}

void Group::set_roster(Roster next) {
  std::string own = own_name();
  roster = std::move(next);
  members = roster.members;
  self = roster.find(own).value_or(members.size());
  if (has_removed_self()) members.push_back(std::move(own));
}

}  // namespace mayfly::election
