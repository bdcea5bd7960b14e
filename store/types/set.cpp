#include "store/types/set.h"

#include <vector>

#include "common/numbers.h"
#include "store/types/int_set.h"
#include "store/types/large_table.h"
#include "store/types/packed.h"

namespace mayfly {
namespace {

const MemberTable& table_of(const Entry* entry) { return entry->large_value<LargeTable>().table; }

}  // namespace

std::string_view Set::encoding() const {
  if (form() == Form::table) return "hashtable";
  return form() == Form::names ? "listpack" : "intset";
}

std::size_t Set::size() const {
  if (form() == Form::table) return table_of(entry_).size();
  return form() == Form::names ? PackedNames{*entry_}.size() : IntSet{*entry_}.size();
}

bool Set::contains(std::string_view member) const {
  if (form() == Form::table) return table_of(entry_).find(member).has_value();
  if (form() == Form::names) return PackedNames{*entry_}.find(member).has_value();
  const auto number = parse_integer(member);
  return number && IntSet{*entry_}.contains(*number);
}

void Set::for_each(ElementVisitor visit) const {
  if (form() == Form::table) return table_of(entry_).for_each(visit);
  if (form() == Form::names) {
    for (const PackedItem& item : PackedNames{*entry_}) visit({.name = item.name});
    return;
  }
  const IntSet numbers{*entry_};
  for (std::size_t i = 0; i < numbers.size(); ++i) visit({.name = NumberText{numbers.at(i)}});
}

std::uint64_t Set::scan(std::uint64_t cursor, ElementVisitor visit) const {
  if (form() == Form::table) return table_of(entry_).scan(cursor, visit);
  for_each(visit);
  return 0;
}

void Set::visit_random(Random& random, ElementVisitor visit) const {
  if (form() == Form::table) return visit(table_of(entry_).random(random));
  const std::size_t index = random.below(size());
  if (form() == Form::names) return visit({.name = PackedNames{*entry_}.at(index)->name});
  visit({.name = NumberText{IntSet{*entry_}.at(index)}});
}

void Set::Editor::expect(std::size_t members, std::string_view first) {
  if (view().form() == Form::table) return;
  const bool too_many_integers = exceeds(members, rules_.encoding.set_max_intset_entries);
  const bool too_many_names = exceeds(members, rules_.encoding.set_max_listpack_entries);
  if (empty()) writer_.set_variant(too_many_integers || !parse_integer(first));
  if (view().form() == Form::names ? too_many_names : too_many_integers) {
    writer_.without_change([&] { unpack(); });
  }
}

bool Set::Editor::add(std::string_view member) {
  return writer_.try_change([&] {
    if (view().form() == Form::integers) {
      if (const auto number = parse_integer(member)) return add_integer(*number);
      spell_out_integers();
    }
    return add_name(member);
  });
}

bool Set::Editor::add_integer(std::int64_t number) {
  if (!IntSet::insert(writer_, number)) return false;
  const std::size_t size = view().size();
  if (exceeds(size, rules_.encoding.set_max_intset_entries) || size == IntSet::kMaxSize) unpack();
  return true;
}

bool Set::Editor::add_name(std::string_view member) {
  if (view().form() == Form::names) {
    const PackedNames packed{writer_.entry()};
    if (packed.find(member)) return false;
    if (!exceeds(packed.size() + 1, rules_.encoding.set_max_listpack_entries) &&
        !exceeds(member.size(), rules_.encoding.set_max_listpack_value) &&
        packed.has_room(member)) {
      PackedNames::insert(writer_, packed.end_offset(), member);
      return true;
    }
    unpack();
  }
  return writer_.large_value<LargeTable>().put(member, {});
}

bool Set::Editor::erase(std::string_view member) {
  return writer_.try_change([&] {
    if (view().form() == Form::table) return writer_.large_value<LargeTable>().erase(member);
    if (view().form() == Form::names) return PackedNames::erase(writer_, member);
    const auto number = parse_integer(member);
    return number && IntSet::erase(writer_, *number);
  });
}

void Set::Editor::spell_out_integers() {
  const IntSet packed{writer_.entry()};
  if (exceeds(packed.size() + 1, rules_.encoding.set_max_listpack_entries)) return unpack();
  std::vector<std::int64_t> numbers(packed.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = packed.at(i);
  writer_.splice(0, writer_.entry().bytes().size(), 0);
  writer_.set_variant(true);
  for (const std::int64_t number : numbers) add_name(NumberText{number});
}

void Set::Editor::unpack() { writer_.set_large_value(LargeTable::of(view(), rules_.hash_seed)); }

}  // namespace mayfly
