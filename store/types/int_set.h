// The packed form of a set of integers: a width, then the numbers in order, each of that width.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "store/entry_writer.h"

namespace mayfly {

// A view, which any change to the entry invalidates.
class IntSet {
 public:
  // So many fit in an entry, however wide they are.
  static constexpr std::size_t kMaxSize = (Entry::kMaxInlineValue - 1) / sizeof(std::int64_t);

  explicit IntSet(const Entry& entry) : all_{entry.bytes()} {}

  std::size_t size() const { return all_.empty() ? 0 : (all_.size() - 1) / width(); }
  std::int64_t at(std::size_t index) const;
  bool contains(std::int64_t number) const { return holds_at(lower_bound(number), number); }

  // Each returns whether the set changed.
  static bool insert(EntryWriter& writer, std::int64_t number);
  static bool erase(EntryWriter& writer, std::int64_t number);

 private:
  std::size_t width() const { return all_.empty() ? 0 : static_cast<std::size_t>(all_[0]); }
  std::size_t lower_bound(std::int64_t number) const;
  bool holds_at(std::size_t index, std::int64_t number) const {
    return index < size() && at(index) == number;
  }
  static void widen(EntryWriter& writer, std::size_t width);

  std::string_view all_;
};

}  // namespace mayfly
