// A connection's unsent replies, and which of them the reply gate still holds back.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/byte_buffer.h"
#include "common/position.h"

namespace mayfly {

// Only the ReplyGate can hold or release its bytes.
class Outbox {
 public:
  ByteBuffer& bytes() { return bytes_; }
  const ByteBuffer& bytes() const { return bytes_; }

  bool holding() const { return !holds_.empty(); }
  // The bytes before the first held reply. Replies keep their order, so all after it wait too.
  std::string_view sendable() const {
    return holds_.empty() ? bytes_.view() : bytes_.view().substr(0, holds_.front().from - sent_);
  }
  void sent(std::size_t count) {
    sent_ += count;
    bytes_.consume(count);
  }
  // Forgets the first held reply and all after it. The connection must then be closed.
  void discard_held() {
    if (holding()) bytes_.truncate(holds_.front().from - sent_);
    holds_.clear();
  }

 private:
  friend class ReplyGate;

  struct Hold {
    std::uint64_t from;  // Counted over all the bytes ever written.
    // The offset that the gate must reach. It is not known until the turn's commands have run.
    std::optional<Offset> until;
  };

  void hold() {
    if (holds_.empty() || holds_.back().until) holds_.push_back({sent_ + bytes_.size(), {}});
  }

  ByteBuffer bytes_;
  std::uint64_t sent_ = 0;
  std::vector<Hold> holds_;
};

}  // namespace mayfly
