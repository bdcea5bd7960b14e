#include "store/types/list.h"

#include <utility>

#include "common/numbers.h"
#include "store/types/item_run.h"
#include "store/types/long_list.h"

namespace mayfly {
namespace {

// `list-max-listpack-size` limits the bytes that Redis's listpack would take, so a packed list
// keeps that figure, its weight, before its items.
struct Header {
  std::uint16_t count = 0;
  std::uint16_t weight = 0;  // Of the items alone.
};

constexpr std::size_t kEmptyListpack = 7;

std::size_t weight_of(std::string_view item) {
  if (const auto number = parse_integer(item)) {
    if (*number >= 0 && *number < 128) return 2;
    const auto fits = [&](int bits) { return *number >> (bits - 1) == *number >> 63; };
    if (fits(13)) return 3;
    if (fits(16)) return 4;
    if (fits(24)) return 5;
    return fits(32) ? 6 : 10;
  }
  const std::size_t size = item.size() + (item.size() < 64 ? 1 : item.size() < 4096 ? 2 : 5);
  return size + (size < 128 ? 1 : size < 16383 ? 2 : 3);
}

struct Limits {
  std::size_t weight = 8192;
  std::size_t count = SIZE_MAX;

  // The setting is a number of items or, from -1 to -5, a size from 4 KB to 64 KB.
  explicit Limits(std::int64_t setting) {
    if (setting < 0) {
      weight = std::size_t{2048} << -std::max<std::int64_t>(setting, -5);
    } else {
      count = std::max<std::size_t>(static_cast<std::size_t>(setting), 1);
    }
  }
};

Header header_of(const Entry& entry) {
  return entry.bytes().empty() ? Header{} : bytes::load<Header>(entry.bytes().data());
}

ItemRun run_of(const Entry& entry) {
  if (entry.bytes().empty()) return {{}, 0};
  return {entry.bytes().substr(sizeof(Header)), header_of(entry).count};
}

// Returns false, having done nothing, if the entry has no room.
bool insert_packed(EntryWriter& writer, std::size_t index, std::string_view item) {
  const Header header = header_of(writer.entry());
  const std::size_t size = ItemRun::size_of(item);
  const std::size_t weight = header.weight + weight_of(item);
  if (std::max(writer.entry().bytes().size(), sizeof header) + size > Entry::kMaxInlineValue ||
      !std::in_range<std::uint16_t>(weight)) {
    return false;
  }
  const std::size_t at = sizeof header + run_of(writer.entry()).offset_of(index);
  ItemRun::write(
      header.count == 0 ? writer.splice(0, 0, at + size) + at : writer.splice(at, 0, size), item);
  bytes::store(writer.bytes(), Header{static_cast<std::uint16_t>(header.count + 1),
                                      static_cast<std::uint16_t>(weight)});
  return true;
}

void erase_packed(EntryWriter& writer, RankRange range) {
  Header header = header_of(writer.entry());
  if (range.size() == header.count) {
    writer.splice(0, writer.entry().bytes().size(), 0);
    return;
  }
  const ItemRun run = run_of(writer.entry());
  std::size_t size = 0;
  run.visit_while(range, Direction::forward, [&](std::string_view item) {
    size += ItemRun::size_of(item);
    header.weight -= static_cast<std::uint16_t>(weight_of(item));
    --header.count;
    return true;
  });
  writer.splice(sizeof header + run.offset_of(range.first), size, 0);
  bytes::store(writer.bytes(), header);
}

}  // namespace

std::size_t List::size() const {
  return entry_->is_large() ? entry_->large_value<LongList>().size() : header_of(*entry_).count;
}

std::string_view List::at(std::size_t index) const {
  std::string_view found;
  visit_while({index, index + 1}, Direction::forward, [&](std::string_view item) {
    found = item;
    return false;
  });
  return found;
}

void List::visit_while(RankRange range, Direction direction, Searcher visit) const {
  if (entry_->is_large())
    return entry_->large_value<LongList>().visit_while(range, direction, visit);
  run_of(*entry_).visit_while(range, direction, visit);
}

void List::for_each(ElementVisitor visit) const {
  visit_while(all(), Direction::forward, [&](std::string_view item) {
    visit({.name = item});
    return true;
  });
}

void List::Editor::push(Direction from, std::span<const std::string_view> items) {
  expect(items);
  for (const auto item : items) put(from == Direction::forward ? 0 : view().size(), item);
}

void List::Editor::insert(std::size_t index, std::string_view item) {
  expect({&item, 1});
  put(index, item);
}

void List::Editor::replace(std::size_t index, std::string_view item) {
  insert(index + 1, item);
  erase({index, index + 1});
}

void List::Editor::erase(RankRange range) {
  if (!writer_.entry().is_large()) return erase_packed(writer_, range);
  auto& list = writer_.large_value<LongList>();
  list.visit_while(range, Direction::forward, [&](std::string_view item) {
    list.weight -= weight_of(item);
    return true;
  });
  list.erase(range);
  pack_if_small();
}

// Like Redis, it counts the new items' bytes without their overhead.
void List::Editor::expect(std::span<const std::string_view> items) {
  if (writer_.entry().is_large()) return;
  const Header header = header_of(writer_.entry());
  const Limits limits{rules_.encoding.list_max_listpack_size};
  std::size_t weight = kEmptyListpack + header.weight;
  for (const auto item : items) weight += item.size();
  if (weight > limits.weight || header.count + items.size() > limits.count) unpack();
}

void List::Editor::put(std::size_t index, std::string_view item) {
  if (!writer_.entry().is_large()) {
    if (insert_packed(writer_, index, item)) return;
    unpack();
  }
  auto& list = writer_.large_value<LongList>();
  list.insert(index, item);
  list.weight += weight_of(item);
}

void List::Editor::unpack() {
  auto list = std::make_unique<LongList>();
  view().for_each([&](const Element& each) { list->insert(list->size(), each.name); });
  list->weight = header_of(writer_.entry()).weight;
  writer_.set_large_value(std::move(list));
}

void List::Editor::pack_if_small() {
  const auto& list = writer_.large_value<LongList>();
  if (list.pinned()) return;
  const Limits limits{rules_.encoding.list_max_listpack_size};
  const std::size_t most_weight = limits.count == SIZE_MAX ? limits.weight / 2 : limits.weight;
  if (kEmptyListpack + list.weight > most_weight || list.size() > limits.count / 2 ||
      sizeof(Header) + list.packed_size() > Entry::kMaxInlineValue) {
    return;
  }
  const auto large_value = writer_.take_large_value();
  if (list.size() == 0) return;
  char* out = writer_.splice(0, 0, sizeof(Header) + list.packed_size());
  out = bytes::store(out, Header{static_cast<std::uint16_t>(list.size()),
                                 static_cast<std::uint16_t>(list.weight)});
  list.visit_while({0, list.size()}, Direction::forward, [&](std::string_view item) {
    ItemRun::write(out, item);
    out += ItemRun::size_of(item);
    return true;
  });
}

}  // namespace mayfly
