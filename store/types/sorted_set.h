// The sorted set type: packed pairs in order while it is small, and a table and a tree beyond.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/random.h"
#include "store/types/ranks.h"
#include "store/types/value.h"

namespace mayfly {

// A place in the order: just before a value, or just after it.
template <typename Value>
struct Bound {
  Value value{};
  bool after = false;

  bool follows(Value other) const { return after ? other <= value : other < value; }
};

using ScoreBound = Bound<double>;
using NameBound = Bound<std::string_view>;

// Members are in order of score, and then of name. No score is NaN.
class SortedSet {
 public:
  static constexpr ValueType kType = ValueType::zset;

  explicit SortedSet(const Entry& entry) : entry_{&entry} {}

  std::string_view encoding() const { return entry_->is_large() ? "skiplist" : "listpack"; }
  std::size_t size() const;
  std::optional<double> score(std::string_view member) const;

  std::size_t count_before(const ScoreBound& bound) const;
  // The rank that a member has, or would have, with that score.
  std::size_t count_before(double score, std::string_view member) const;
  // Meaningful only if all scores are equal. Even if not, it depends on nothing but the members.
  std::size_t count_before(const NameBound& bound) const;

  void for_each(RankRange range, Direction direction, ElementVisitor visit) const;
  void for_each(ElementVisitor visit) const { for_each({0, size()}, Direction::forward, visit); }
  // Visits a few members, and returns the next cursor, which is 0 at the end.
  std::uint64_t scan(std::uint64_t cursor, ElementVisitor visit) const;
  void visit_random(Random& random, ElementVisitor visit) const;

  // No argument may view the set itself.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& rules) : writer_{writer}, rules_{rules} {}

    SortedSet view() const { return SortedSet{writer_.entry()}; }
    bool empty() const { return view().size() == 0; }

    // Leaves the packed form at once if this many members would not fit it.
    void expect(std::size_t members);
    // Returns the score that the member had.
    std::optional<double> set(std::string_view member, double score);
    bool erase(std::string_view member);
    void erase(RankRange range);

   private:
    std::optional<double> exchange_score(std::string_view member, double score);
    void unpack();

    EntryWriter& writer_;
    EditRules rules_;
  };

 private:
  Element at(std::size_t rank) const;

  const Entry* entry_;
};

}  // namespace mayfly
