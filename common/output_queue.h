// Bytes that wait to be sent: short ones copied into one buffer, and long ones held by reference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/byte_buffer.h"
#include "common/output_piece.h"
#include "common/shared_bytes.h"

namespace mayfly {

// A position is a count of copied bytes alone, so that writing those costs no more than it does in
// a plain buffer. Shared bytes go before the copied byte that has their position.
class OutputQueue {
 public:
  // It may be appended to. Every other change must be made through the queue.
  ByteBuffer& copied() { return copied_; }
  const ByteBuffer& copied() const { return copied_; }
  // The copied bytes that have left the queue since it was made.
  std::uint64_t copied_before() const { return copied_before_; }

  std::size_t size() const { return copied_.size() + shared_size_; }
  bool empty() const { return size() == 0; }
  std::size_t shared_size() const { return shared_size_; }
  // Shared bytes are divided among their holders, so that all of them together count once.
  std::size_t memory() const;

  void append(std::string_view bytes) { copied_.append(bytes); }
  void append(SharedBytes bytes);
  // These two leave the shared bytes that are at `position` where they are.
  void insert(std::size_t position, std::string_view bytes);
  void truncate(std::size_t position);

  // Fills `pieces` with the first bytes, stopping before the copied byte at position `end`. Returns
  // how many it filled.
  std::size_t gather(std::span<OutputPiece> pieces, std::size_t end = SIZE_MAX) const;
  // The first of those pieces.
  std::string_view front(std::size_t end = SIZE_MAX) const;
  void consume(std::size_t count) {
    shared_.empty() ? consume_copied(count) : consume_mixed(count);
  }
  // Frees the buffers, if nothing is queued.
  void shed();

 private:
  struct Shared {
    std::uint64_t before;  // The position, counted over all the bytes ever copied.
    SharedBytes bytes;
  };

  std::size_t position_of(const Shared& shared) const {
    return static_cast<std::size_t>(shared.before - copied_before_);
  }
  void consume_copied(std::size_t count) {
    copied_before_ += count;
    copied_.consume(count);
  }
  void consume_mixed(std::size_t count);
  void drop_consumed();

  ByteBuffer copied_;
  std::uint64_t copied_before_ = 0;
  std::vector<Shared> shared_;
  std::size_t first_shared_ = 0;  // Those before it have been consumed.
  std::size_t shared_size_ = 0;
};

}  // namespace mayfly
