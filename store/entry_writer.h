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
//
// This is the only way in which an editor can write to a value, so the writer is what notices a
// change: every call that gives write access counts as one, unless the editor says otherwise.
class EntryWriter {
 public:
  // `table` holds the entry under `hash`, or is null if the entry is in no database.
  EntryWriter(EntryHeap& heap, Entry* entry, Table* table = nullptr, std::uint64_t hash = 0)
      : heap_{heap}, entry_{entry}, table_{table}, hash_{hash} {}
  EntryWriter(const EntryWriter&) = delete;
  EntryWriter& operator=(const EntryWriter&) = delete;

  const Entry& entry() const { return *entry_; }

  // Returns whether the value has changed since the last call.
  bool take_changed() { return std::exchange(changed_, false); }
  // Runs an operation that may turn out to change nothing, such as adding a member that is there
  // already. `operation` returns whether it changed the value, and so does this.
  template <typename Operation>
  bool try_change(const Operation& operation) {
    const bool changed_before = changed_;
    const bool changed = operation();
    changed_ = changed_before || changed;
    return changed;
  }
  // Runs an operation that leaves what commands can read of the value as it was, such as a change
  // of encoding.
  template <typename Operation>
  void without_change(const Operation& operation) {
    const bool changed_before = changed_;
    operation();
    changed_ = changed_before;
  }

  char* bytes() {
    changed_ = true;
    return entry_->writable_bytes();
  }

  // Replaces `removed` inline bytes from `at` with `added` unwritten ones, and returns those.
  // The result must not exceed Entry::kMaxInlineValue.
  char* splice(std::size_t at, std::size_t removed, std::size_t added);

  template <typename Kind>
  Kind& large_value() {
    changed_ = true;
    return static_cast<Kind&>(entry_->writable_large_value());
  }
  // Replaces the inline bytes.
  void set_large_value(std::unique_ptr<LargeValue> large_value);
  // Leaves an empty inline value.
  std::unique_ptr<LargeValue> take_large_value();

  // The variant is part of the encoding, so setting it is no change.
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
  bool changed_ = false;
};

// An entry that is being built, and is in no database yet. Its value starts empty.
class Draft {
 public:
  Draft(EntryHeap& heap, std::string_view key, ValueType type, Deadline deadline = {})
      : writer_{heap, Entry::create(heap, key, type, deadline, 0)} {}
  // Copies the source's deadline, and its inline value unless `large_value` is given.
  Draft(EntryHeap& heap, std::string_view key, const Entry& source,
        std::unique_ptr<LargeValue> large_value);
  ~Draft();

  EntryWriter& writer() { return writer_; }
  Entry* release() { return std::exchange(writer_.entry_, nullptr); }

 private:
  EntryWriter writer_;
};

}  // namespace mayfly
