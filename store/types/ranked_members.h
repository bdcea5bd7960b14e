// The large form of a sorted set: a member table for names, and a counted tree for order.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "store/large_value.h"
#include "store/types/counted_tree.h"
#include "store/types/member_table.h"
#include "store/types/sorted_set.h"

namespace mayfly {

// Its functions are SortedSet's, and are described there.
class RankedMembers final : public LargeValue {
 public:
  explicit RankedMembers(std::uint64_t seed) : table_{seed} {}

  std::size_t memory() const override {
    return allocation_size(sizeof *this) + table_.memory() + tree_.memory();
  }
  std::uint64_t size() const override { return table_.size(); }
  std::unique_ptr<LargeValue> clone() const override;
  std::unique_ptr<Walk> walk() const override;
  std::uint64_t relocate(std::uint64_t cursor) override;

  std::optional<double> score(std::string_view member) const;
  std::size_t count_before(const ScoreBound& bound) const;
  std::size_t count_before(double score, std::string_view member) const;
  void for_each(RankRange range, Direction direction, ElementVisitor visit) const;
  std::uint64_t scan(std::uint64_t cursor, ElementVisitor visit) const;
  void visit_random(Random& random, ElementVisitor visit) const;

  std::optional<double> set(std::string_view member, double score);
  bool erase(std::string_view member);
  void erase(RankRange range);

 private:
  // The score is here as well as in the node, so that a search reads nodes only to break ties.
  struct Item {
    double score;
    const MemberNode* node;
  };

  struct Leaves {
    using Key = Item;
    static constexpr std::size_t kMostItems = 48;

    static const Item* items(const Chunk& leaf) {
      return reinterpret_cast<const Item*>(leaf.view().data());
    }
    static Item first(const Chunk& leaf) { return *items(leaf); }
    static bool should_merge(const Chunk& left, const Chunk& right) {
      return left.count() + right.count() <= kMostItems / 2;
    }
    template <typename Before>
    static std::size_t count_before(const Chunk& leaf, const Before& before);
  };

  template <typename Before>
  std::size_t count_where(const Before& before) const;
  void link(double score, const MemberNode* node);
  void unlink(double score, std::string_view member);

  MemberTable table_;
  CountedTree<Leaves> tree_;
};

}  // namespace mayfly
