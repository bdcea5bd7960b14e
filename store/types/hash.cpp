#include "store/types/hash.h"

#include "store/types/packed.h"
#include "store/types/table_box.h"

namespace mayfly {
namespace {

const MemberTable& table_of(const Entry* entry) { return entry->box<TableBox>().table; }

Element element_of(const PackedItem& item) { return {.name = item.name, .value = item.value}; }

}  // namespace

std::size_t Hash::size() const {
  return entry_->boxed() ? table_of(entry_).size() : PackedPairs{*entry_}.size();
}

std::optional<std::string_view> Hash::get(std::string_view field) const {
  if (entry_->boxed()) return table_of(entry_).find(field);
  const auto item = PackedPairs{*entry_}.find(field);
  return item ? std::optional{item->value} : std::nullopt;
}

void Hash::for_each(ElementVisitor visit) const {
  if (entry_->boxed()) return table_of(entry_).for_each(visit);
  for (const PackedItem& item : PackedPairs{*entry_}) visit(element_of(item));
}

std::uint64_t Hash::scan(std::uint64_t cursor, ElementVisitor visit) const {
  if (entry_->boxed()) return table_of(entry_).scan(cursor, visit);
  for_each(visit);
  return 0;
}

void Hash::visit_random(Random& random, ElementVisitor visit) const {
  if (entry_->boxed()) return visit(table_of(entry_).random(random));
  visit(element_of(*PackedPairs{*entry_}.at(random.below(size()))));
}

void Hash::Editor::expect(std::size_t fields) {
  if (exceeds(fields, rules_.encoding.hash_max_listpack_entries)) unpack();
}

bool Hash::Editor::set(std::string_view field, std::string_view value) {
  if (!cell_.entry().boxed()) {
    const PackedPairs packed{cell_.entry()};
    const std::size_t longest = std::max(field.size(), value.size());
    if (!exceeds(longest, rules_.encoding.hash_max_listpack_value) &&
        packed.has_room(field, value)) {
      const auto old = packed.find(field);
      if (old) {
        PackedPairs::set_value(cell_, *old, value);
      } else {
        PackedPairs::insert(cell_, packed.end_offset(), field, value);
      }
      expect(view().size());
      return !old;
    }
    unpack();
  }
  return cell_.box<TableBox>().table.put(field, value);
}

bool Hash::Editor::erase(std::string_view field) {
  if (cell_.entry().boxed()) return cell_.box<TableBox>().table.erase(field);
  return PackedPairs::erase(cell_, field);
}

void Hash::Editor::unpack() {
  if (!cell_.entry().boxed()) cell_.set_box(TableBox::of(view(), rules_.hash_seed));
}

}  // namespace mayfly
