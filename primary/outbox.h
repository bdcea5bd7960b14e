// A connection's unsent replies, and which of them the reply gate still holds back.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/output_queue.h"
#include "common/position.h"

namespace mayfly {

// Only the ReplyGate can hold or release its bytes.
class Outbox {
 public:
  OutputQueue& bytes() { return bytes_; }
  const OutputQueue& bytes() const { return bytes_; }

  bool holding() const { return !holds_.empty(); }
  // The bytes before the first held reply. Replies keep their order, so all after it wait too.
  std::size_t gather_sendable(std::span<OutputPiece> pieces) const {
    return bytes_.gather(pieces, first_held());
  }
  // The first piece of them.
  std::string_view sendable() const { return bytes_.front(first_held()); }
  void sent(std::size_t count) { bytes_.consume(count); }
  // Forgets the first held reply and all after it. The connection must then be closed.
  void discard_held() {
    if (holding()) bytes_.truncate(first_held());
    holds_.clear();
  }

 private:
  friend class ReplyGate;

  struct Hold {
    std::uint64_t from;  // Counted over all the bytes ever copied into the queue.
    // The offset that the gate must reach. It is not known until the turn's commands have run.
    std::optional<Offset> until;
  };

  void hold() {
    if (!holds_.empty() && !holds_.back().until) return;
    holds_.push_back({bytes_.copied_before() + bytes_.copied().size(), {}});
  }
  std::size_t first_held() const {
    return holds_.empty() ? SIZE_MAX : holds_.front().from - bytes_.copied_before();
  }

  OutputQueue bytes_;
  std::vector<Hold> holds_;
};

}  // namespace mayfly
