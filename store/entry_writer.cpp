#include "store/entry_writer.h"

#include <algorithm>

#include "common/check.h"
#include "common/copy_bytes.h"
#include "store/table.h"

namespace mayfly {

char* EntryWriter::splice(std::size_t at, std::size_t removed, std::size_t added) {
  changed_ = true;
  const auto old = entry_->bytes();
  MAYFLY_CHECK(!entry_->is_large() && at + removed <= old.size());
  const auto after = old.substr(at + removed);
  const std::size_t size = at + added + after.size();
  if (entry_->try_resize(size)) {
    std::memmove(bytes() + at + added, after.data(), after.size());
  } else {
    Entry* moved = Entry::create(heap_, entry_->key(), entry_->type(), entry_->deadline(), size);
    std::memcpy(moved->writable_bytes(), old.data(), at);
    std::memcpy(moved->writable_bytes() + at + added, after.data(), after.size());
    move_to(moved);
  }
  return bytes() + at;
}

void EntryWriter::set_large_value(std::unique_ptr<LargeValue> large_value) {
  char* place = splice(0, entry_->bytes().size(), sizeof(LargeValue*));
  LargeValue* owned = large_value.release();
  std::memcpy(place, &owned, sizeof(LargeValue*));
  entry_->is_large_ = true;
}

std::unique_ptr<LargeValue> EntryWriter::take_large_value() {
  auto large_value = entry_->take_large_value();
  splice(0, entry_->bytes().size(), 0);
  return large_value;
}

void EntryWriter::set_deadline(Deadline deadline) {
  changed_ = true;
  if (entry_->try_set_deadline(deadline)) return;
  const auto value = entry_->bytes();
  Entry* moved = Entry::create(heap_, entry_->key(), entry_->type(), deadline, value.size());
  copy_bytes(value, moved->writable_bytes());
  move_to(moved);
}

void EntryWriter::move_to(Entry* entry) {
  entry->is_large_ = entry_->is_large_;
  entry->variant_ = entry_->variant_;
  if (table_ != nullptr) table_->ref_of(hash_, entry_).set_entry(entry);
  Entry::destroy(heap_, std::exchange(entry_, entry));
}

Draft::Draft(EntryHeap& heap, std::string_view key, const Entry& source,
             std::unique_ptr<LargeValue> large_value)
    : writer_{heap,
              Entry::create(heap, key, source.type(), source.deadline(), source.bytes().size())} {
  writer_.set_variant(source.variant());
  if (large_value) {
    writer_.set_large_value(std::move(large_value));
  } else {
    copy_bytes(source.bytes(), writer_.bytes());
  }
}

Draft::~Draft() {
  if (writer_.entry_ == nullptr) return;
  writer_.entry_->take_large_value();
  Entry::destroy(writer_.heap_, writer_.entry_);
}

}  // namespace mayfly
