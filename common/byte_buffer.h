// A queue of bytes in one allocation: appended at the back, consumed from the front.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>

namespace mayfly {

class SharedBytes;

class ByteBuffer {
 public:
  std::string_view view() const { return {bytes_.get() + head_, size()}; }
  std::size_t size() const { return tail_ - head_; }
  bool empty() const { return tail_ == head_; }
  std::size_t capacity() const { return capacity_; }
  bool has_room(std::size_t count) const { return capacity_ - tail_ >= count; }

  // Where at least `count` more bytes can be written. `commit` then takes the end of those written.
  char* reserve(std::size_t count) {
    if (!has_room(count)) make_room(count);
    return bytes_.get() + tail_;
  }
  // Makes its allocation exactly this large, which must be enough for the bytes that it holds.
  void set_capacity(std::size_t capacity) {
    if (capacity_ != capacity || head_ != 0) reallocate(capacity);
  }
  // How many more bytes fit without allocating.
  std::size_t room() const { return capacity_ - tail_; }
  void commit(const char* end) { tail_ = static_cast<std::size_t>(end - bytes_.get()); }

  void append(std::string_view bytes) {
    commit(std::copy(bytes.begin(), bytes.end(), reserve(bytes.size())));
  }
  void insert(std::size_t at, std::string_view bytes);
  void truncate(std::size_t new_size) { tail_ = head_ + new_size; }

  void consume(std::size_t count) {
    head_ += count;
    if (empty()) clear();
  }

  // Gives the bytes away with their allocation, so that views of them stay valid.
  SharedBytes release();

  // Keeps a small allocation for reuse, and frees a large one.
  void clear() {
    head_ = tail_ = 0;
    if (capacity_ > kKeptCapacity) *this = ByteBuffer{};
  }

 private:
  static constexpr std::size_t kKeptCapacity = std::size_t{128} << 10;

  void make_room(std::size_t count);
  void reallocate(std::size_t capacity);

  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace mayfly
