// BCAST: the prefixes that clients track, and the keys under each that changed in this turn.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/tracking/tracker.h"

namespace mayfly {

class Broadcasts {
 public:
  void subscribe(Tracker& tracker, std::string_view prefix);
  void unsubscribe(Tracker& tracker);

  // `by_command` is false for expiry and eviction, which NOLOOP does not hide.
  void note(std::string_view key, bool by_command);
  // One message for each prefix and tracker.
  void send();

  std::size_t size() const { return prefixes_.size(); }

 private:
  struct Prefix {
    std::vector<Tracker*> trackers;
    // For each key, the session that need not hear, as it alone changed it, or 0.
    std::map<std::string, std::uint64_t, std::less<>> changed;
  };

  std::map<std::string, Prefix, std::less<>> prefixes_;
  std::map<std::size_t, std::size_t> lengths_;  // How many prefixes have each length.
  std::vector<std::string> pending_;            // The prefixes that have changes.
};

}  // namespace mayfly
