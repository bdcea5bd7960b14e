#include "replication/election/faults.h"

#include <iterator>

namespace mayfly::election {

std::vector<std::string_view> Faults::names() const {
  constexpr std::string_view kNames[] = {
      "absent",       "recovering",    "stalled",        "no-primary",  "syncing",     "behind",
      "cannot-write", "cannot-log-in", "other-settings", "other-users", "wrong-clock", "no-vote"};
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < std::size(kNames); ++i) {
    if (has(static_cast<Fault>(i))) names.push_back(kNames[i]);
  }
  // A member of a later release may report a fault that has no name here.
  if (bits_ >> std::size(kNames) != 0) names.emplace_back("unknown");
  return names;
}

}  // namespace mayfly::election
