#include "store/defragmenter.h"

#include <algorithm>
#include <utility>

#include "common/memory.h"
#include "common/prefetch.h"
#include "common/settings/settings.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr std::size_t kLeastWorthFreeing = std::size_t{1} << 20;
constexpr std::size_t kLeastWorthReallocating = std::size_t{8} << 20;
constexpr std::size_t kShareWorthFreeing = 10;

bool worth_freeing(std::size_t bytes, std::size_t of) {
  return bytes >= std::max(kLeastWorthFreeing, of / kShareWorthFreeing);
}

std::size_t outside_heap(const Keyspace& keyspace, std::size_t heap_bytes) {
  return std::max(keyspace.used_memory(), heap_bytes) - heap_bytes;
}

}  // namespace

void Defragmenter::maintain(TimeBudget& budget) {
  EntryHeap& heap = keyspace_.heap();
  // The peak is noted on every call, since it may come and go between two checks of the heap.
  const std::size_t outside = outside_heap(keyspace_, heap.usage().block_bytes);
  peak_outside_heap_ = std::max(peak_outside_heap_, outside);
  peak_since_reallocating_ = std::max(peak_since_reallocating_, outside);
  while (release_) {
    if (!release_->step()) release_.reset();
    if (!budget.step()) return;
  }
  if (const auto now = keyspace_.clock().steady(); now >= next_look_) {
    if (heap.release_pages(budget)) return;
    heap.age_empty_pages();
    next_look_ = now + 1s;
    if (stage_ == Stage::waiting) look();
  }
  if (stage_ == Stage::choosing_pages && !heap.begin_evacuation(budget)) stage_ = Stage::moving;
  if (stage_ == Stage::moving && !move_entries(budget)) stage_ = Stage::restoring_pages;
  if (stage_ == Stage::restoring_pages && !heap.end_evacuation(budget)) {
    stage_ = Stage::waiting;
    ++passes_;
  }
  if (stage_ == Stage::reallocating && !reallocate_values(budget)) {
    stage_ = Stage::waiting;
    ++passes_;
    // The pages that were emptied are given back as if their bytes had only now been freed.
    peak_outside_heap_ = std::exchange(peak_since_reallocating_, 0);
    release_large_values(heap.usage().block_bytes);
  }
}

void Defragmenter::look() {
  const auto usage = keyspace_.heap().usage();
  release_large_values(usage.block_bytes);
  const bool sparse = keyspace_.settings().eviction.active_defrag &&
                      worth_freeing(usage.spare_bytes, usage.page_bytes);
  if (sparse && was_sparse_) stage_ = Stage::choosing_pages;
  was_sparse_ = sparse && !was_sparse_;

  // It waits while values are still being freed, since that would leave the new pages sparse too.
  const std::size_t outside = outside_heap(keyspace_, usage.block_bytes);
  const std::size_t before = std::exchange(last_outside_heap_, outside);
  const std::size_t freed = std::max(peak_since_reallocating_, outside) - outside;
  if (stage_ == Stage::waiting && keyspace_.settings().eviction.active_defrag &&
      freed >= std::max(kLeastWorthReallocating, outside / 2) && keyspace_.pending_frees() == 0 &&
      before <= outside + outside / kShareWorthFreeing) {
    stage_ = Stage::reallocating;
  }
}

// Large values live in the general allocator, which keeps freed pages until it is asked for them.
void Defragmenter::release_large_values(std::size_t heap_bytes) {
  const std::size_t outside = std::min(outside_heap(keyspace_, heap_bytes), peak_outside_heap_);
  if (keyspace_.pending_frees() > 0) return;
  if (!worth_freeing(peak_outside_heap_ - outside, peak_outside_heap_)) return;
  const std::size_t resident = resident_bytes();
  const std::size_t unexplained = resident - std::min(resident, keyspace_.used_memory());
  release_.emplace(std::min(peak_outside_heap_ - outside, unexplained));
  peak_outside_heap_ = outside;
}

bool Defragmenter::move_entries(TimeBudget& budget) {
  constexpr std::size_t kAhead = 2;
  for (; db_ < keyspace_.database_count(); ++db_, bucket_ = 0) {
    Database& database = keyspace_.database(db_);
    Table& table = database.table();
    while (bucket_ < table.bucket_count()) {
      if (bucket_ + kAhead < table.bucket_count()) {
        table.for_each(bucket_ + kAhead, [](EntryRef ref) { prefetch_line(ref.entry()); });
      }
      database.relocate(bucket_++);
      if (!budget.step()) return true;
    }
  }
  db_ = 0;
  return false;
}

bool Defragmenter::reallocate_values(TimeBudget& budget) {
  for (; db_ < keyspace_.database_count(); ++db_, bucket_ = 0) {
    Database& database = keyspace_.database(db_);
    while (true) {
      if (relocate_deferred(budget)) return true;
      if (bucket_ >= database.table().bucket_count()) break;
      database.reallocate(bucket_++, [this](std::string_view key) { deferred_.emplace_back(key); });
      if (!budget.step()) return true;
    }
  }
  db_ = 0;
  return false;
}

// The key is looked up anew each time, and may hold another value by now. That does no harm.
bool Defragmenter::relocate_deferred(TimeBudget& budget) {
  Table& table = keyspace_.database(db_).table();
  for (; !deferred_.empty(); deferred_.pop_front(), value_cursor_ = 0) {
    const EntryRef* ref = table.find(table.hash(deferred_.front()), deferred_.front());
    if (ref == nullptr || !ref->entry()->is_large()) continue;
    LargeValue& value = ref->entry()->writable_large_value();
    while (!value.pinned() && (value_cursor_ = value.relocate(value_cursor_)) != 0) {
      if (!budget.step()) return true;
    }
  }
  return false;
}

}  // namespace mayfly
