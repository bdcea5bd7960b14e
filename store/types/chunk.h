// A run of packed items in one allocation that is always just large enough.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "common/memory.h"
#include "common/prefetch.h"

namespace mayfly {

// A chunk's owner gives the bytes their meaning. Buckets of members and leaves of trees are chunks.
class Chunk {
 public:
  Chunk() = default;
  Chunk(const Chunk& other) { append(other.view(), other.count_); }
  Chunk(Chunk&& other) noexcept { *this = std::move(other); }
  Chunk& operator=(Chunk&& other) noexcept {
    bytes_ = std::move(other.bytes_);
    size_ = std::exchange(other.size_, 0);
    count_ = std::exchange(other.count_, 0);
    return *this;
  }

  char* data() { return bytes_.get(); }
  std::string_view view() const { return {bytes_.get(), size_}; }
  std::size_t size() const { return size_; }
  std::size_t count() const { return count_; }
  std::size_t memory() const { return size_ == 0 ? 0 : allocation_size(size_); }

  // Opens `size` unwritten bytes at `at` for `count` items, and returns them.
  char* insert(std::size_t at, std::size_t size, std::size_t count = 1);
  void append(std::string_view bytes, std::size_t count);
  void erase(std::size_t at, std::size_t size, std::size_t count = 1);
  // Removes and returns the `count` items from `at` to the end.
  Chunk split(std::size_t at, std::size_t count);

  // Asks for all its cache lines at once, which a search would otherwise wait for one by one.
  void prefetch() const {
    for (std::size_t at = 0; at < size_; at += 64) prefetch_line(bytes_.get() + at);
  }

 private:
  void splice(std::size_t at, std::size_t removed, std::size_t added);

  std::unique_ptr<char[]> bytes_;
  std::uint32_t size_ = 0;
  std::uint32_t count_ = 0;
};

// What a vector has allocated.
template <typename Vector>
std::size_t capacity_memory(const Vector& vector) {
  const std::size_t bytes = vector.capacity() * sizeof(typename Vector::value_type);
  return bytes == 0 ? 0 : allocation_size(bytes);
}

}  // namespace mayfly
