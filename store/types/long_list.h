// The large form of a list: runs of items in a counted tree.
#pragma once

#include <cstddef>
#include <string_view>

#include "store/large_value.h"
#include "store/types/counted_tree.h"
#include "store/types/list.h"

namespace mayfly {

// Its functions are List's, and are described there.
class LongList final : public LargeValue {
 public:
  std::size_t memory() const override { return allocation_size(sizeof *this) + tree_.memory(); }
  std::uint64_t size() const override { return tree_.size(); }
  std::unique_ptr<LargeValue> clone() const override { return std::make_unique<LongList>(*this); }
  std::unique_ptr<Walk> walk() const override;
  std::uint64_t relocate(std::uint64_t cursor) override;

  // The sum of its items' ItemRun sizes.
  std::size_t packed_size() const { return packed_size_; }
  void visit_while(RankRange range, Direction direction, List::Searcher visit) const;

  void insert(std::size_t index, std::string_view item);
  void erase(RankRange range);

  // What its items would take in Redis's listpack. The editor keeps it.
  std::size_t weight = 0;

 private:
  class ItemWalk;

  // An item too large for a leaf has one to itself, so it is never copied on another's account.
  struct Leaves {
    struct Key {};
    static constexpr std::size_t kMostBytes = 2048;
    static constexpr std::size_t kMostItems = 128;

    static Key first(const Chunk& /*leaf*/) { return {}; }
    static bool should_merge(const Chunk& left, const Chunk& right) {
      return left.size() + right.size() <= kMostBytes / 2 &&
             left.count() + right.count() <= kMostItems / 2;
    }
    static bool has_room(const Chunk& leaf, std::size_t size) {
      return leaf.count() == 0 || (leaf.count() < kMostItems && leaf.size() + size <= kMostBytes);
    }
  };

  // As in CountedTree. It also tells a walk that has pinned the list.
  template <typename Change>
  void edit_at(std::size_t rank, const Change& change);

  CountedTree<Leaves> tree_;
  std::size_t packed_size_ = 0;
};

}  // namespace mayfly
