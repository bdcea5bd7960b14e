#include "tests/disks/memory_store.h"

#include <algorithm>

namespace mayfly {
namespace {

template <typename Iterator>
class RangeCursor final : public JournalStore::Cursor {
 public:
  RangeCursor(Iterator at, Iterator end) : at_{at}, end_{end} {}

  Result<std::optional<JournalStore::Entry>> next() override {
    if (at_ == end_) return std::optional<JournalStore::Entry>{};
    const auto& [key, value] = *at_++;
    return std::optional{JournalStore::Entry{key, value}};
  }

 private:
  Iterator at_;
  Iterator end_;
};

template <typename Iterator>
std::unique_ptr<JournalStore::Cursor> cursor_over(Iterator at, Iterator end) {
  return std::make_unique<RangeCursor<Iterator>>(at, end);
}

}  // namespace

void MemoryJournalStore::crash(std::size_t spared) {
  unsynced_.resize(std::min(spared, unsynced_.size()));
}

Result<std::vector<JournalStore::Family>> MemoryJournalStore::open() {
  if (const Status synced = sync(); !synced) return synced.error();
  visible_ = durable_;
  std::vector<Family> families;
  for (const auto& [family, entries] : visible_) families.push_back(family);
  return families;
}

Status MemoryJournalStore::create(Family family) {
  if (!failing_) visible_[family] = durable_[family] = {};
  return writable();
}

Status MemoryJournalStore::drop(Family family) {
  if (!visible_.contains(family)) return Error{"the family has been dropped"};
  if (Status synced = sync(); !synced) return synced;
  visible_.erase(family);
  durable_.erase(family);
  return {};
}

Status MemoryJournalStore::write(std::span<const Change> changes, Survives survives) {
  if (failing_) return writable();
  Batch batch;
  for (const Change& change : changes) {
    batch.push_back({.family = change.family, .key = std::string{change.key}});
    if (!change.erase) batch.back().value.emplace(change.head).append(change.body);
  }
  apply(batch, visible_);
  if (survives != Survives::nothing) unsynced_.push_back(std::move(batch));
  return survives == Survives::power_cut ? sync() : Status{};
}

Status MemoryJournalStore::sync() {
  if (failing_) return writable();
  for (const Batch& batch : unsynced_) apply(batch, durable_);
  unsynced_.clear();
  return {};
}

Status MemoryJournalStore::flush(Family family) {
  if (!visible_.contains(family)) return Error{"the family has been dropped"};
  if (Status synced = sync(); !synced) return synced;
  durable_.at(family) = visible_.at(family);
  return {};
}

std::unique_ptr<JournalStore::Cursor> MemoryJournalStore::scan(Family family,
                                                               std::string_view key) {
  const Entries& entries = visible_.at(family);
  return cursor_over(entries.lower_bound(key), entries.end());
}

std::unique_ptr<JournalStore::Cursor> MemoryJournalStore::last(Family family) {
  const Entries& entries = visible_.at(family);
  return cursor_over(entries.empty() ? entries.end() : std::prev(entries.end()), entries.end());
}

void MemoryJournalStore::apply(const Batch& batch, Families& families) {
  for (const auto& [family, key, value] : batch) {
    if (value) {
      families.at(family)[key] = *value;
    } else {
      families.at(family).erase(key);
    }
  }
}

Status MemoryJournalStore::writable() const {
  if (failing_) return Error{"cannot write the AOF: No space left on device"};
  return {};
}

}  // namespace mayfly
