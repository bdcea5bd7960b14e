#include "server/tracking/tracked_keys.h"

#include <algorithm>
#include <utility>

namespace mayfly {
namespace {

std::size_t weight_of(std::string_view key) { return 1 + key.size() / 256; }

}  // namespace

void TrackedKeys::add(std::string_view key, std::uint64_t reader, Deadline deadline,
                      FunctionRef<bool(std::uint64_t)> still_tracks) {
  auto found = keys_.lower_bound(key);
  if (found == keys_.end() || found->first != key) {
    found = keys_.emplace_hint(found, key, Key{});
    found->second.age = by_age_.insert(by_age_.end(), &found->first);
    weight_ += weight_of(key);
  }
  Key& tracked = found->second;
  by_age_.splice(by_age_.end(), by_age_, tracked.age);

  // The same name can have a deadline in each database.
  if (deadline < (tracked.deadline ? (*tracked.deadline)->first : Deadline{})) {
    if (tracked.deadline) by_deadline_.erase(*tracked.deadline);
    tracked.deadline = by_deadline_.emplace(deadline, &found->first);
  }

  auto& readers = tracked.readers;
  if (std::ranges::binary_search(readers, reader)) return;
  if (readers.size() == readers.capacity()) {
    readers_ -= std::erase_if(readers, [&](std::uint64_t id) { return !still_tracks(id); });
  }
  readers.insert(std::ranges::lower_bound(readers, reader), reader);
  ++readers_;
}

std::optional<TrackedKeys::Taken> TrackedKeys::take(std::string_view key) {
  const auto found = keys_.find(key);
  if (found == keys_.end()) return std::nullopt;
  auto node = keys_.extract(found);
  Key& tracked = node.mapped();
  by_age_.erase(tracked.age);
  if (tracked.deadline) by_deadline_.erase(*tracked.deadline);
  weight_ -= weight_of(node.key());
  readers_ -= tracked.readers.size();
  return Taken{std::move(node.key()), std::move(tracked.readers)};
}

}  // namespace mayfly
