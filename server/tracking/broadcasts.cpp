#include "server/tracking/broadcasts.h"

#include <algorithm>
#include <utility>

namespace mayfly {

void Broadcasts::subscribe(Tracker& tracker, std::string_view prefix) {
  if (!tracker.prefixes.emplace(prefix).second) return;
  const auto [place, is_new] = prefixes_.try_emplace(std::string{prefix});
  if (is_new) ++lengths_[prefix.size()];
  place->second.trackers.push_back(&tracker);
}

void Broadcasts::unsubscribe(Tracker& tracker) {
  for (const std::string& prefix : std::exchange(tracker.prefixes, {})) {
    const auto found = prefixes_.find(prefix);
    std::erase(found->second.trackers, &tracker);
    if (!found->second.trackers.empty()) continue;
    prefixes_.erase(found);
    if (--lengths_[prefix.size()] == 0) lengths_.erase(prefix.size());
  }
}

void Broadcasts::note(std::string_view key, bool by_command) {
  for (const auto& [length, count] : lengths_) {
    if (length > key.size()) break;
    const auto found = prefixes_.find(key.substr(0, length));
    if (found == prefixes_.end()) continue;
    Prefix& prefix = found->second;
    if (prefix.changed.empty()) pending_.push_back(found->first);
    const auto author = std::ranges::find_if(prefix.trackers, &Tracker::ignores_change_now);
    const std::uint64_t spared =
        by_command && author != prefix.trackers.end() ? (*author)->session.id() : 0;
    std::uint64_t& noted = prefix.changed.emplace(key, spared).first->second;
    if (noted != spared) noted = 0;
  }
}

void Broadcasts::send() {
  std::vector<std::string_view> keys;
  for (const std::string& name : std::exchange(pending_, {})) {
    const auto found = prefixes_.find(name);
    if (found == prefixes_.end()) continue;
    const auto changed = std::exchange(found->second.changed, {});
    for (Tracker* tracker : found->second.trackers) {
      keys.clear();
      for (const auto& [key, spared] : changed) {
        if (spared != tracker->session.id()) keys.emplace_back(key);
      }
      if (!keys.empty()) tracker->invalidate(keys);
    }
  }
}

}  // namespace mayfly
