// The set type: packed integers or packed names while it is small, and a member table beyond.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/random.h"
#include "store/types/value.h"

namespace mayfly {

// The name that a visitor is given lasts only for the call.
class Set {
 public:
  static constexpr ValueType kType = ValueType::set;

  explicit Set(const Entry& entry) : entry_{&entry} {}

  std::string_view encoding() const;
  std::size_t size() const;
  bool contains(std::string_view member) const;

  void for_each(ElementVisitor visit) const;
  // Visits a few members, and returns the next cursor, which is 0 at the end.
  std::uint64_t scan(std::uint64_t cursor, ElementVisitor visit) const;
  void visit_random(Random& random, ElementVisitor visit) const;

  // No argument may view the set itself.
  class Editor {
   public:
    Editor(EntryWriter& writer, const EditRules& rules) : writer_{writer}, rules_{rules} {}

    Set view() const { return Set{writer_.entry()}; }
    bool empty() const { return view().size() == 0; }

    // Takes at once the form that suits this many members, of which `first` is the first.
    void expect(std::size_t members, std::string_view first);
    // Each returns whether the set changed.
    bool add(std::string_view member);
    bool erase(std::string_view member);

   private:
    bool add_integer(std::int64_t number);
    bool add_name(std::string_view member);
    void spell_out_integers();
    void unpack();

    EntryWriter& writer_;
    EditRules rules_;
  };

 private:
  enum class Form : std::uint8_t { integers, names, table };

  Form form() const {
    if (entry_->is_large()) return Form::table;
    return entry_->variant() ? Form::names : Form::integers;
  }

  const Entry* entry_;
};

}  // namespace mayfly
