// One of the two connections of a relayed client. What it reads goes into the buffer that the other
// writes from, and it stops reading while that is full, so a slow reader slows the sender down.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "common/byte_buffer.h"
#include "common/connection.h"

namespace mayfly {

class PipeEnd final : public ConnectionHandler {
 public:
  // `changed` is called whenever the owner has something to act on. It must not do so at once.
  PipeEnd(ByteBuffer& read_into, ByteBuffer& write_from, std::function<void()> changed)
      : read_into_{read_into}, write_from_{write_from}, changed_{std::move(changed)} {}

  // Whether it will read no more.
  bool ended() const { return ended_; }
  // Why it can write no more either, if that is so.
  const std::optional<std::string>& broken() const { return broken_; }
  // The bytes that it has read since the last call.
  std::size_t take_count() { return std::exchange(count_, 0); }

  void receive(std::string_view bytes) override {
    read_into_.append(bytes);
    count_ += bytes.size();
    changed_();
  }
  bool wants_input() const override { return !ended_ && read_into_.size() < kWindow; }
  std::string_view output() override { return write_from_.view(); }
  void sent(std::size_t count) override {
    write_from_.consume(count);
    changed_();
  }
  void input_ended() override {
    ended_ = true;
    changed_();
  }
  void disconnected(std::string_view why) override {
    broken_ = why;
    input_ended();
  }

 private:
  // A buffer holds at most this and one read.
  static constexpr std::size_t kWindow = std::size_t{32} << 10;

  ByteBuffer& read_into_;
  ByteBuffer& write_from_;
  std::function<void()> changed_;
  std::size_t count_ = 0;
  bool ended_ = false;
  std::optional<std::string> broken_;
};

}  // namespace mayfly
