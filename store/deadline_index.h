// A lower bound on the deadlines in each bucket of a table, under a tree of minima.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "common/deadline.h"
#include "common/prefetch.h"
#include "store/paged_array.h"

namespace mayfly {

// A bound may be stale, which is to say too early, but never too late. Each node of the tree is
// exactly the least of its children.
class DeadlineIndex {
 public:
  // Siblings share a cache line.
  static constexpr std::size_t kFanOut = 8;

  explicit DeadlineIndex(EntryHeap& heap) : heap_{heap} {}

  std::size_t memory() const { return memory_; }
  Deadline bound(std::size_t bucket) const { return levels_.front()[bucket]; }
  Deadline earliest() const { return levels_.empty() ? Deadline{} : levels_.back()[0]; }
  // A bucket whose bound is `earliest()`. There must be a bucket.
  std::size_t earliest_bucket() const;
  // The first bucket, at or after `from`, that has a bound at all.
  std::optional<std::size_t> next_bounded(std::size_t from) const;

  void lower(std::size_t bucket, Deadline deadline) {
    for (auto& level : levels_) {
      if (level[bucket] <= deadline) return;
      level[bucket] = deadline;
      bucket /= kFanOut;
    }
  }
  void set(std::size_t bucket, Deadline bound);

  // Add a bucket with no bound at the end, and remove the last.
  void grow();
  void shrink();

  // Lets the heap move the index's pages. Calling it for each bucket in turn covers them all.
  void relocate(std::size_t bucket) {
    for (auto& level : levels_) level.relocate(bucket);
  }

  void prefetch(std::size_t bucket) const {
    if (!levels_.empty()) prefetch_line(&levels_.front()[bucket]);
  }

 private:
  void count_memory();

  EntryHeap& heap_;
  std::vector<PagedArray<Deadline>> levels_;  // From the buckets up to a level of one node.
  std::size_t memory_ = 0;
};

}  // namespace mayfly
