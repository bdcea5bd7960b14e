// The packed form of a hash, set or sorted set: a count, then each name with its value, if any.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "store/entry_writer.h"
#include "store/types/bytes.h"

namespace mayfly {

struct PackedItem {
  std::string_view name;
  std::string_view value;
  std::size_t at = 0;  // Where its bytes start and end in the entry's value.
  std::size_t end = 0;
};

enum class Packing : std::uint8_t { names, pairs };

// A view, which any change to the entry invalidates.
template <Packing kPacking>
class Packed {
 public:
  class Iterator {
   public:
    Iterator(std::string_view all, std::size_t at) : all_{all} { read(at); }

    const PackedItem& operator*() const { return item_; }
    const PackedItem* operator->() const { return &item_; }
    void operator++() { read(item_.end); }
    bool operator==(std::default_sentinel_t /*end*/) const { return item_.at >= all_.size(); }

   private:
    void read(std::size_t at) {
      item_.at = at;
      if (at >= all_.size()) return;
      item_.name = bytes::get_string(all_.data() + at);
      if (kPaired) item_.value = bytes::get_string(item_.name.end());
      item_.end =
          static_cast<std::size_t>((kPaired ? item_.value : item_.name).end() - all_.data());
    }

    std::string_view all_;
    PackedItem item_;
  };

  explicit Packed(const Entry& entry) : all_{entry.bytes()} {}

  std::size_t size() const { return all_.empty() ? 0 : bytes::load<Count>(all_.data()); }
  Iterator begin() const { return {all_, sizeof(Count)}; }
  static std::default_sentinel_t end() { return {}; }
  // Where an item would go to be the last.
  std::size_t end_offset() const { return std::max(all_.size(), sizeof(Count)); }

  Iterator at(std::size_t index) const {
    Iterator item = begin();
    while (index-- > 0) ++item;
    return item;
  }

  std::optional<PackedItem> find(std::string_view name) const {
    for (const PackedItem& item : *this) {
      // Names in one collection tend to differ at the end.
      if (item.name.size() != name.size()) continue;
      if (name.empty() || (item.name.back() == name.back() && item.name == name)) return item;
    }
    return std::nullopt;
  }

  bool has_room(std::string_view name, std::string_view value = {}) const {
    return end_offset() + size_of(name, value) <= Entry::kMaxInlineValue;
  }

  // There must be room.
  static void insert(EntryWriter& writer, std::size_t at, std::string_view name,
                     std::string_view value = {}) {
    const std::size_t count = Packed{writer.entry()}.size();
    const std::size_t size = size_of(name, value);
    char* out = count == 0 ? writer.splice(0, 0, at + size) + at : writer.splice(at, 0, size);
    out = bytes::put_string(out, name);
    if (kPaired) bytes::put_string(out, value);
    bytes::store(writer.bytes(), static_cast<Count>(count + 1));
  }

  static void set_value(EntryWriter& writer, const PackedItem& item, std::string_view value) {
    const std::size_t old_size = bytes::string_size(item.value);
    bytes::put_string(writer.splice(item.end - old_size, old_size, bytes::string_size(value)),
                      value);
  }

  // Removes the `count` items from `at` to `end`.
  static void erase(EntryWriter& writer, std::size_t at, std::size_t end, std::size_t count = 1) {
    const std::size_t left = Packed{writer.entry()}.size() - count;
    if (left == 0) at = 0;
    writer.splice(at, end - at, 0);
    if (left > 0) bytes::store(writer.bytes(), static_cast<Count>(left));
  }

  static bool erase(EntryWriter& writer, std::string_view name) {
    const auto item = Packed{writer.entry()}.find(name);
    if (item) erase(writer, item->at, item->end);
    return item.has_value();
  }

 private:
  using Count = std::uint16_t;
  static constexpr bool kPaired = kPacking == Packing::pairs;

  static std::size_t size_of(std::string_view name, std::string_view value) {
    return bytes::string_size(name) + (kPaired ? bytes::string_size(value) : 0);
  }

  std::string_view all_;
};

using PackedNames = Packed<Packing::names>;
using PackedPairs = Packed<Packing::pairs>;

// Whether a size is past one of the EncodingSettings.
constexpr bool exceeds(std::size_t size, std::int64_t limit) {
  return static_cast<std::int64_t>(size) > limit;
}

}  // namespace mayfly
