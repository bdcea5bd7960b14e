// The hash type: packed pairs while it is small, and a member table beyond.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/random.h"
#include "store/types/value.h"

namespace mayfly {

class Hash {
 public:
  static constexpr ValueType kType = ValueType::hash;

  explicit Hash(const Entry& entry) : entry_{&entry} {}

  std::string_view encoding() const { return entry_->boxed() ? "hashtable" : "listpack"; }
  std::size_t size() const;
  std::optional<std::string_view> get(std::string_view field) const;

  void for_each(ElementVisitor visit) const;
  // Visits a few fields, and returns the next cursor, which is 0 at the end.
  std::uint64_t scan(std::uint64_t cursor, ElementVisitor visit) const;
  void visit_random(Random& random, ElementVisitor visit) const;

  // No argument may view the hash itself.
  class Editor {
   public:
    Editor(Cell& cell, const EditRules& rules) : cell_{cell}, rules_{rules} {}

    Hash view() const { return Hash{cell_.entry()}; }
    bool empty() const { return view().size() == 0; }

    // Leaves the packed form at once if this many fields would not fit it.
    void expect(std::size_t fields);
    // Returns whether the field is new.
    bool set(std::string_view field, std::string_view value);
    bool erase(std::string_view field);

   private:
    void unpack();

    Cell& cell_;
    EditRules rules_;
  };

 private:
  const Entry* entry_;
};

}  // namespace mayfly
