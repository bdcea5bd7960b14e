#include "store/bucket_marks.h"

namespace mayfly {

bool BucketMarks::clear(std::size_t bucket) {
  const auto& marks = levels_.front();
  if (bucket / kBits >= marks.size() || (marks[bucket / kBits] & bit_of(bucket)) == 0) return false;
  for (auto& level : levels_) {
    if ((level[bucket / kBits] &= ~bit_of(bucket)) != 0) break;
    while (!level.empty() && level.back() == 0) level.pop_back();
    if (level.size() <= level.capacity() / 4) level.shrink_to_fit();
    bucket /= kBits;
  }
  return true;
}

std::optional<std::size_t> BucketMarks::next_in(std::size_t height, std::size_t from) const {
  const auto& level = levels_[height];
  while (from / kBits < level.size()) {
    if (const std::uint64_t rest = level[from / kBits] >> from % kBits; rest != 0) {
      return from + static_cast<std::size_t>(std::countr_zero(rest));
    }
    const std::size_t after = from / kBits + 1;
    const auto word = height + 1 < levels_.size() ? next_in(height + 1, after) : after;
    if (!word) break;
    from = *word * kBits;
  }
  return std::nullopt;
}

}  // namespace mayfly
