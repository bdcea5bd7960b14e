#include "store/cell.h"

#include <algorithm>

#include "common/check.h"
#include "common/copy_bytes.h"
#include "store/table.h"

namespace mayfly {

char* Cell::splice(std::size_t at, std::size_t removed, std::size_t added) {
  const auto old = entry_->bytes();
  MAYFLY_CHECK(!entry_->boxed() && at + removed <= old.size());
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

void Cell::set_box(std::unique_ptr<Box> box) {
  char* place = splice(0, entry_->bytes().size(), sizeof(Box*));
  Box* owned = box.release();
  std::memcpy(place, &owned, sizeof(Box*));
  entry_->boxed_ = true;
}

std::unique_ptr<Box> Cell::take_box() {
  auto box = entry_->take_box();
  splice(0, entry_->bytes().size(), 0);
  return box;
}

void Cell::set_deadline(Deadline deadline) {
  if (entry_->try_set_deadline(deadline)) return;
  const auto value = entry_->bytes();
  Entry* moved = Entry::create(heap_, entry_->key(), entry_->type(), deadline, value.size());
  copy_bytes(value, moved->writable_bytes());
  move_to(moved);
}

void Cell::move_to(Entry* entry) {
  entry->boxed_ = entry_->boxed_;
  entry->variant_ = entry_->variant_;
  if (table_ != nullptr) table_->slot_of(hash_, entry_).set_entry(entry);
  Entry::destroy(heap_, std::exchange(entry_, entry));
}

Draft::Draft(EntryHeap& heap, std::string_view key, const Entry& source, std::unique_ptr<Box> box)
    : cell_{heap,
            Entry::create(heap, key, source.type(), source.deadline(), source.bytes().size())} {
  cell_.set_variant(source.variant());
  if (box) {
    cell_.set_box(std::move(box));
  } else {
    copy_bytes(source.bytes(), cell_.bytes());
  }
}

Draft::~Draft() {
  if (cell_.entry_ == nullptr) return;
  cell_.entry_->take_box();
  Entry::destroy(cell_.heap_, cell_.entry_);
}

}  // namespace mayfly
