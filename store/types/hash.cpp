#include "store/types/hash.h"

#include <algorithm>

#include "store/types/large_table.h"
#include "store/types/packed.h"
#include "store/types/timed_table.h"

namespace mayfly {
namespace {

// In the timed packed form, each value starts with its field's deadline.
constexpr std::size_t kStamp = sizeof(Deadline);

std::string stamped(Deadline deadline, std::string_view value) {
  std::string stored(kStamp, '\0');
  bytes::store(stored.data(), deadline);
  return stored.append(value);
}

Element element_of(const Entry& entry, const PackedItem& item) {
  if (!entry.variant()) return {.name = item.name, .value = item.value};
  return {.name = item.name,
          .value = item.value.substr(kStamp),
          .deadline = bytes::load<Deadline>(item.value.data())};
}

Element element_of(const Entry& entry, const Element& stored) {
  return entry.variant() ? entry.large_value<TimedTable>().timed(stored) : stored;
}

const MemberTable& table_of(const Entry& entry) {
  return entry.variant() ? entry.large_value<TimedTable>().fields()
                         : entry.large_value<LargeTable>().table;
}

template <typename Visit>
void for_each_packed(const Entry& entry, const Visit& visit) {
  for (const PackedItem& item : PackedPairs{entry}) visit(element_of(entry, item));
}

Deadline representable(Deadline deadline) {
  if (!deadline.is_set()) return deadline;
  return std::clamp(deadline, Deadline::at_ms(1), Hash::kLatestDeadline);
}

}  // namespace

std::string_view Hash::encoding() const {
  if (entry_->is_large()) return "hashtable";
  return entry_->variant() ? "listpackex" : "listpack";
}

std::size_t Hash::held() const {
  return entry_->is_large() ? table_of(*entry_).size() : PackedPairs{*entry_}.size();
}

std::size_t Hash::hidden() const {
  if (!entry_->variant() || hide_before_ == kHideNothing) return 0;
  if (entry_->is_large()) return entry_->large_value<TimedTable>().count_due(hide_before_);
  std::size_t count = 0;
  for_each_packed(*entry_, [&](const Element& field) { count += shows(field) ? 0 : 1; });
  return count;
}

std::vector<std::string> Hash::hidden_names(std::size_t most) const {
  std::vector<std::string> names;
  const auto note = [&](const Element& field) {
    if (!shows(field) && names.size() < most) names.emplace_back(field.name);
  };
  if (!entry_->is_large()) {
    for_each_packed(*entry_, note);
  } else if (entry_->variant()) {
    entry_->large_value<TimedTable>().for_each_by_deadline({0, std::min(most, hidden())}, note);
  }
  return names;
}

Deadline Hash::earliest_deadline() const {
  Deadline earliest;
  if (!entry_->variant()) return earliest;
  const auto note = [&](const Element& field) {
    if (shows(field)) earliest = std::min(earliest, field.deadline);
  };
  if (entry_->is_large()) {
    const std::size_t first = hidden();
    entry_->large_value<TimedTable>().for_each_by_deadline({first, first + 1}, note);
  } else {
    for_each_packed(*entry_, note);
  }
  return earliest;
}

std::optional<Element> Hash::find(std::string_view field) const {
  std::optional<Element> found;
  if (!entry_->is_large()) {
    if (const auto item = PackedPairs{*entry_}.find(field)) found = element_of(*entry_, *item);
  } else if (const auto value = table_of(*entry_).find(field)) {
    found = element_of(*entry_, Element{.name = field, .value = *value});
  }
  return found && shows(*found) ? found : std::nullopt;
}

std::optional<std::string_view> Hash::get(std::string_view field) const {
  const auto found = find(field);
  return found ? std::optional{found->value} : std::nullopt;
}

void Hash::for_each(ElementVisitor visit) const {
  const auto visit_shown = [&](const Element& field) {
    if (shows(field)) visit(field);
  };
  if (!entry_->is_large()) return for_each_packed(*entry_, visit_shown);
  if (!entry_->variant()) return table_of(*entry_).for_each(visit);
  table_of(*entry_).for_each([&](const Element& each) { visit_shown(element_of(*entry_, each)); });
}

std::uint64_t Hash::scan(std::uint64_t cursor, ElementVisitor visit) const {
  if (!entry_->is_large()) {
    for_each(visit);
    return 0;
  }
  return table_of(*entry_).scan(cursor, [&](const Element& stored) {
    if (const Element field = element_of(*entry_, stored); shows(field)) visit(field);
  });
}

void Hash::visit_random(Random& random, ElementVisitor visit) const {
  while (true) {
    const Element field = entry_->is_large()
                              ? element_of(*entry_, table_of(*entry_).random(random))
                              : element_of(*entry_, *PackedPairs{*entry_}.at(random.below(held())));
    if (shows(field)) return visit(field);
  }
}

void Hash::Editor::expect(std::size_t fields) {
  if (!exceeds(fields, rules_.encoding.hash_max_listpack_entries)) return;
  writer_.without_change([&] { unpack(); });
}

void Hash::Editor::expect_deadlines() {
  if (!writer_.entry().variant()) writer_.without_change([&] { take_timed_form(); });
}

void Hash::Editor::take_timed_form() {
  if (writer_.entry().is_large()) {
    writer_.set_large_value(std::make_unique<TimedTable>(writer_.take_large_value()));
    return writer_.set_variant(true);
  }
  std::vector<std::pair<std::string, std::string>> fields;
  view().for_each([&](const Element& each) { fields.emplace_back(each.name, each.value); });
  writer_.splice(0, writer_.entry().bytes().size(), 0);
  writer_.set_variant(true);
  for (const auto& [name, value] : fields) set(name, value);
}

bool Hash::Editor::set(std::string_view field, std::string_view value, Deadline deadline) {
  if (deadline.is_set()) expect_deadlines();
  expire_if_hidden(field);
  deadline = representable(deadline);
  if (!writer_.entry().is_large()) {
    if (const auto added = set_packed(field, value, deadline)) return *added;
    unpack();
  }
  if (!writer_.entry().variant()) return writer_.large_value<LargeTable>().put(field, value);
  return writer_.large_value<TimedTable>().put(field, value, deadline);
}

std::optional<bool> Hash::Editor::set_packed(std::string_view field, std::string_view value,
                                             Deadline deadline) {
  if (exceeds(std::max(field.size(), value.size()), rules_.encoding.hash_max_listpack_value)) {
    return std::nullopt;
  }
  std::string with_stamp;
  if (writer_.entry().variant()) value = with_stamp = stamped(deadline, value);
  const PackedPairs packed{writer_.entry()};
  if (!packed.has_room(field, value)) return std::nullopt;
  const auto old = packed.find(field);
  if (old) {
    PackedPairs::set_value(writer_, *old, value);
  } else {
    PackedPairs::insert(writer_, packed.end_offset(), field, value);
  }
  expect(PackedPairs{writer_.entry()}.size());
  return !old;
}

void Hash::Editor::set_deadline(std::string_view field, Deadline deadline) {
  expect_deadlines();
  deadline = representable(deadline);
  if (writer_.entry().is_large())
    return writer_.large_value<TimedTable>().set_deadline(field, deadline);
  const PackedItem item = *PackedPairs{writer_.entry()}.find(field);
  bytes::store(writer_.bytes() + item.end - item.value.size(), deadline);
}

bool Hash::Editor::erase(std::string_view field) {
  expire_if_hidden(field);
  return writer_.try_change([&] { return erase_held(field); });
}

void Hash::Editor::expire_if_hidden(std::string_view field) {
  if (!writer_.entry().variant() || expiry_ == nullptr) return;
  const auto held = Hash{writer_.entry()}.find(field);
  if (!held || view().shows(*held)) return;
  // The field was hidden already, and its removal is announced as expiry, not as the command's.
  writer_.without_change([&] { erase_held(field); });
  expiry_->field_expired(field);
}

bool Hash::Editor::erase_held(std::string_view field) {
  if (!writer_.entry().is_large()) return PackedPairs::erase(writer_, field);
  if (!writer_.entry().variant()) return writer_.large_value<LargeTable>().erase(field);
  return writer_.large_value<TimedTable>().erase(field);
}

void Hash::Editor::unpack() {
  if (writer_.entry().is_large()) return;
  const Hash all{writer_.entry()};
  auto fields = LargeTable::of(all, rules_.hash_seed);
  if (!writer_.entry().variant()) return writer_.set_large_value(std::move(fields));
  auto timed = std::make_unique<TimedTable>(std::move(fields));
  all.for_each([&](const Element& each) { timed->set_deadline(each.name, each.deadline); });
  writer_.set_large_value(std::move(timed));
}

}  // namespace mayfly
