// A connection's unsent replies, and which of them are still held behind the reply gate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/byte_buffer.h"
#include "common/position.h"

namespace mayfly {

class Outbox {
 public:
  ByteBuffer& bytes() { return bytes_; }
  const ByteBuffer& bytes() const { return bytes_; }

  // What is written from now on depends on the stream as far as it will be at the next `release`.
  void hold() {
    if (holds_.empty() || holds_.back().until) holds_.push_back({sent_ + bytes_.size(), {}});
  }
  bool holding() const { return !holds_.empty(); }

  // Lets out the replies whose offset has `passed`.
  void release(Offset stream_end, std::optional<Offset> passed) {
    if (holds_.empty()) return;
    if (!holds_.back().until) holds_.back().until = stream_end;
    std::erase_if(holds_, [passed](const Hold& hold) { return hold.until <= passed; });
  }

  std::string_view sendable() const {
    return holds_.empty() ? bytes_.view() : bytes_.view().substr(0, holds_.front().from - sent_);
  }
  void sent(std::size_t count) {
    sent_ += count;
    bytes_.consume(count);
  }

 private:
  struct Hold {
    std::uint64_t from;  // Counted over all the bytes ever written.
    std::optional<Offset> until;
  };

  ByteBuffer bytes_;
  std::uint64_t sent_ = 0;
  std::vector<Hold> holds_;
};

}  // namespace mayfly
