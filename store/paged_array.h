// An array that grows and shrinks at its end a small page at a time, so nothing is ever copied.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include "store/entry_heap.h"

namespace mayfly {

// A page's items, those past the end too, start with their default value.
template <typename T>
class PagedArray {
 public:
  static constexpr std::size_t kPageItems = 64;
  static_assert(std::is_trivially_destructible_v<T>);

  explicit PagedArray(EntryHeap& heap) : heap_{heap} {}
  PagedArray(PagedArray&&) noexcept = default;
  ~PagedArray() {
    for (T* page : pages_) heap_.free(page, kPageBytes);
  }

  std::size_t size() const { return size_; }
  std::size_t memory() const { return pages_.size() * kPageBytes + pages_.capacity() * sizeof(T*); }

  T& operator[](std::size_t i) { return pages_[i / kPageItems][i % kPageItems]; }
  const T& operator[](std::size_t i) const { return pages_[i / kPageItems][i % kPageItems]; }

  void grow() {
    if (size_++ % kPageItems != 0) return;
    pages_.push_back(static_cast<T*>(heap_.allocate(kPageBytes)));
    std::uninitialized_value_construct_n(pages_.back(), kPageItems);
  }

  // The last item must have its default value again.
  void shrink() {
    if (--size_ % kPageItems != 0) return;
    heap_.free(pages_.back(), kPageBytes);
    pages_.pop_back();
    if (pages_.size() <= pages_.capacity() / 4) pages_.shrink_to_fit();
  }

  // Lets the heap move the page that starts with item `i`, if one does.
  void relocate(std::size_t i) {
    if (i % kPageItems != 0 || i >= size_) return;
    T*& page = pages_[i / kPageItems];
    page = static_cast<T*>(heap_.relocate(page, kPageBytes));
  }

 private:
  static constexpr std::size_t kPageBytes = kPageItems * sizeof(T);

  EntryHeap& heap_;
  std::vector<T*> pages_;
  std::size_t size_ = 0;
};

}  // namespace mayfly
