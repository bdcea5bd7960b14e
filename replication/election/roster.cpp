#include "replication/election/roster.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/address.h"
#include "common/text.h"

namespace mayfly::election {
namespace {

// Makes `next`, which has only its names, the version after `roster`.
Roster succeeding(const Roster& roster, Roster next) {
  next.version = roster.version;
  ++next.version.changes;
  for (MemberId id = 0; id < next.members.size(); ++id) {
    const auto before = roster.find(next.members[id]);
    next.newcomers[id] = !before || !roster.votes(*before);
  }
  return next;
}

}  // namespace

Result<Roster> Roster::make(std::vector<std::string> names) {
  if (names.empty() || names.size() > kMaxMembers) {
    return Error{fmt::format("a group has 1 to {} members, not {}", kMaxMembers, names.size())};
  }
  for (std::string& name : names) {
    if (name.size() > kMaxName || !Address::parse(name)) {
      return Error{fmt::format("'{}' cannot name a member", printable(name))};
    }
    name = lower_case(name);
  }
  std::ranges::sort(names);
  if (const auto twin = std::ranges::adjacent_find(names); twin != names.end()) {
    return Error{fmt::format("the member {} is listed twice", *twin)};
  }
  return Roster{.members = std::move(names)};
}

Result<Roster> Roster::parse(std::string_view text) {
  std::vector<std::string> names;
  for (const auto name : std::views::split(text, ' ')) names.emplace_back(name.begin(), name.end());
  return make(std::move(names));
}

std::string Roster::text() const { return fmt::to_string(fmt::join(members, " ")); }

std::optional<MemberId> Roster::find(std::string_view name) const {
  for (MemberId id = 0; id < members.size(); ++id) {
    if (equals_ignoring_case(members[id], name)) return id;
  }
  return std::nullopt;
}

Result<Roster> Roster::with_newcomer(std::string_view name) const {
  std::vector<std::string> names = members;
  names.emplace_back(name);
  auto next = make(std::move(names));
  if (!next) return next.error();
  return succeeding(*this, std::move(*next));
}

Roster Roster::with_a_vote_for(MemberId newcomer) const {
  Roster next = succeeding(*this, {.members = members});
  next.newcomers.reset(newcomer);
  return next;
}

Roster Roster::without(MemberId member) const {
  Roster next{.members = members};
  next.members.erase(next.members.begin() + static_cast<std::ptrdiff_t>(member));
  return succeeding(*this, std::move(next));
}

}  // namespace mayfly::election
