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
class EntryWriter {
 public:
  // For an entry that `table` holds under `hash`, or with no table for a loose one.
  EntryWriter(EntryHeap& heap, Entry* entry, Table* table = nullptr, std::uint64_t hash = 0)
      : heap_{heap}, entry_{entry}, table_{table}, hash_{hash} {}
  EntryWriter(const EntryWriter&) = delete;
  EntryWriter& operator=(const EntryWriter&) = delete;

  const Entry& entry() const { return *entry_; }

  char* bytes() { return entry_->writable_bytes(); }

  // Replaces `removed` inline bytes from `at` with `added` unwritten ones, and returns those.
  // The result must not exceed Entry::kMaxInlineValue.
  char* splice(std::size_t at, std::size_t removed, std::size_t added);

  template <typename Kind>
  Kind& large_value() {
    return static_cast<Kind&>(entry_->writable_large_value());
  }
  // Replaces the inline bytes.
  void set_large_value(std::unique_ptr<LargeValue> large_value);
  // Leaves an empty inline value.
  std::unique_ptr<LargeValue> take_large_value();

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
      : writer_{heap, Entry::create(heap, key, type, deadline, 0)} {}
  // Under another name, with the source's deadline and inline value, or else `large_value`.
  Draft(EntryHeap& heap, std::string_view key, const Entry& source,
        std::unique_ptr<LargeValue> large_value);
  ~Draft();

  EntryWriter& writer() { return writer_; }
  Entry* release() { return std::exchange(writer_.entry_, nullptr); }

 private:
  EntryWriter writer_;
};

}  // namespace mayfly
