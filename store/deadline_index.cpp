#include "store/deadline_index.h"

#include <algorithm>
#include <utility>

namespace mayfly {
namespace {

// A page holds whole families, and a node that does not exist reads as having no bound.
static_assert(PagedArray<Deadline>::kPageItems % DeadlineIndex::kFanOut == 0);

const Deadline* least_child(const PagedArray<Deadline>& level, std::size_t parent) {
  const Deadline* first = &level[parent * DeadlineIndex::kFanOut];
  return std::min_element(first, first + DeadlineIndex::kFanOut);
}

}  // namespace

std::size_t DeadlineIndex::earliest_bucket() const {
  std::size_t node = 0;
  for (std::size_t height = levels_.size() - 1; height-- > 0;) {
    const auto& level = levels_[height];
    node = node * kFanOut +
           static_cast<std::size_t>(least_child(level, node) - &level[node * kFanOut]);
  }
  return node;
}

std::optional<std::size_t> DeadlineIndex::next_bounded(std::size_t from) const {
  std::size_t node = from;
  std::size_t height = 0;
  while (height < levels_.size() && node < levels_[height].size()) {
    if (levels_[height][node].is_set()) {
      if (height-- == 0) return node;
      node *= kFanOut;
    } else if (++node % kFanOut == 0) {
      node /= kFanOut;
      ++height;
    }
  }
  return std::nullopt;
}

void DeadlineIndex::set(std::size_t bucket, Deadline bound) {
  for (auto& level : levels_) {
    const Deadline old = std::exchange(level[bucket], bound);
    if (old == bound) return;
    bucket /= kFanOut;
    bound = *least_child(level, bucket);
  }
}

void DeadlineIndex::grow() {
  if (levels_.empty()) levels_.emplace_back(heap_);
  for (auto& level : levels_) {
    level.grow();
    if (level.size() % kFanOut != 1) break;
  }
  if (levels_.back().size() > 1) {
    const Deadline root = levels_.back()[0];
    levels_.emplace_back(heap_).grow();
    levels_.back()[0] = root;
  }
  count_memory();
}

void DeadlineIndex::shrink() {
  set(levels_.front().size() - 1, Deadline{});
  for (auto& level : levels_) {
    level.shrink();
    if (level.size() % kFanOut != 0) break;
  }
  if (levels_.size() > 1 && levels_[levels_.size() - 2].size() == 1) levels_.pop_back();
  if (levels_.front().size() == 0) levels_.clear();
  count_memory();
}

void DeadlineIndex::count_memory() {
  memory_ = 0;
  for (const auto& level : levels_) memory_ += level.memory();
}

}  // namespace mayfly
