#include "store/types/chunk.h"

#include <algorithm>
#include <cstring>

#include "common/check.h"
#include "common/copy_bytes.h"

namespace mayfly {

char* Chunk::insert(std::size_t at, std::size_t size, std::size_t count) {
  splice(at, 0, size);
  count_ += static_cast<std::uint32_t>(count);
  return data() + at;
}

void Chunk::append(std::string_view bytes, std::size_t count) {
  copy_bytes(bytes, insert(size_, bytes.size(), count));
}

void Chunk::erase(std::size_t at, std::size_t size, std::size_t count) {
  splice(at, size, 0);
  count_ -= static_cast<std::uint32_t>(count);
}

Chunk Chunk::split(std::size_t at, std::size_t count) {
  Chunk tail;
  tail.append(view().substr(at), count);
  erase(at, tail.size(), count);
  return tail;
}

void Chunk::splice(std::size_t at, std::size_t removed, std::size_t added) {
  const std::size_t size = size_ - removed + added;
  MAYFLY_CHECK(at + removed <= size_ && size <= UINT32_MAX);
  const std::size_t after = size_ - at - removed;
  if (size == 0) {
    bytes_.reset();
  } else if (const std::size_t capacity = allocation_size(size); capacity != memory()) {
    auto moved = std::make_unique_for_overwrite<char[]>(capacity);
    std::copy_n(data(), at, moved.get());
    std::copy_n(data() + at + removed, after, moved.get() + at + added);
    bytes_ = std::move(moved);
  } else if (after > 0) {
    std::memmove(data() + at + added, data() + at + removed, after);
  }
  size_ = static_cast<std::uint32_t>(size);
}

}  // namespace mayfly
