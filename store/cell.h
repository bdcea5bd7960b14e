// Write access to one entry, which moves to another allocation when it changes size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "store/entry.h"

namespace mayfly {

class Table;

// Any change may invalidate `entry()` and every view of its name and bytes.
class Cell {
 public:
  // For an entry that `table` holds under `hash`, or with no table for a loose one.
  Cell(EntryHeap& heap, Entry* entry, Table* table = nullptr, std::uint64_t hash = 0)
      : heap_{heap}, entry_{entry}, table_{table}, hash_{hash} {}
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  const Entry& entry() const { return *entry_; }

  char* bytes() { return entry_->writable_bytes(); }

  // Replaces `removed` inline bytes from `at` with `added` unwritten ones, and returns those.
  // The result must not exceed Entry::kMaxInlineValue.
  char* splice(std::size_t at, std::size_t removed, std::size_t added);

  template <typename Kind>
  Kind& box() {
    return static_cast<Kind&>(entry_->writable_box());
  }
  // Replaces the inline bytes.
  void set_box(std::unique_ptr<Box> box);
  // Leaves an empty inline value.
  std::unique_ptr<Box> take_box();

  void set_variant(bool variant) { entry_->variant_ = variant; }

  // The deadline index is the caller's to update.
  void set_deadline(Deadline deadline);

 private:
  friend class Draft;

  void move_to(Entry* entry);

  EntryHeap& heap_;
  Entry* entry_;
  Table* table_;
  std::uint64_t hash_;
};

// An entry that is being built, and is in no database yet. Its value starts empty.
class Draft {
 public:
  Draft(EntryHeap& heap, std::string_view key, ValueType type, Deadline deadline = {})
      : cell_{heap, Entry::create(heap, key, type, deadline, 0)} {}
  // Under another name, with the source's deadline and inline value, or else `box`.
  Draft(EntryHeap& heap, std::string_view key, const Entry& source, std::unique_ptr<Box> box);
  ~Draft();

  Cell& cell() { return cell_; }
  Entry* release() { return std::exchange(cell_.entry_, nullptr); }

 private:
  Cell cell_;
};

}  // namespace mayfly
