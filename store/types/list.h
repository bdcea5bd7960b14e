// The list type: one packed run while it is small, and a tree of runs beyond.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "store/types/ranks.h"
#include "store/types/value.h"

namespace mayfly {

class List {
 public:
  static constexpr ValueType kType = ValueType::list;

  // Returns whether to go on.
  using Searcher = FunctionRef<bool(std::string_view item)>;

  explicit List(const Entry& entry) : entry_{&entry} {}

  std::string_view encoding() const { return entry_->is_large() ? "quicklist" : "listpack"; }
  std::size_t size() const;
  RankRange all() const { return {0, size()}; }
  std::string_view at(std::size_t index) const;

  void visit_while(RankRange range, Direction direction, Searcher visit) const;
  void for_each(ElementVisitor visit) const;

  // No argument may view the list itself.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& rules) : writer_{writer}, rules_{rules} {}

    List view() const { return List{writer_.entry()}; }
    bool empty() const { return view().size() == 0; }

    // Each item in turn goes to the front, if that is the direction they are read in, or the back.
    void push(Direction from, std::span<const std::string_view> items);
    void push_back(std::string_view item) { insert(view().size(), item); }
    void insert(std::size_t index, std::string_view item);
    void replace(std::size_t index, std::string_view item);
    // A list that has shrunk to half of what the packed form allows takes that form again.
    void erase(RankRange range);

   private:
    void expect(std::span<const std::string_view> items);
    void put(std::size_t index, std::string_view item);
    void unpack();
    void pack_if_small();

    EntryWriter& writer_;
    EditRules rules_;
  };

 private:
  const Entry* entry_;
};

}  // namespace mayfly
