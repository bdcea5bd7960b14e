// One connection to a primary, from the handshake through any snapshot to the stream.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/byte_buffer.h"
#include "common/clock.h"
#include "common/connection.h"
#include "replica/handshake.h"

namespace mayfly {

// It only moves bytes and notes what has happened; the Replica acts on that.
class Link final : public ConnectionHandler {
 public:
  Link(Dialer& dialer, const Clock& clock, const Address& primary, Handshake handshake);

  // Set once the handshake has succeeded.
  const std::optional<Handshake::Outcome>& outcome() const { return outcome_; }
  // Set once the connection has failed or closed. Input that had arrived is still there.
  const std::optional<std::string>& broken() const { return broken_; }
  SteadyTime heard() const { return heard_; }

  // What has arrived since the handshake.
  ByteBuffer& input() { return input_; }
  // The next line that is not empty, if a whole one has arrived.
  std::optional<std::string> take_line();

  void send(std::string_view bytes) { output_.append(bytes); }
  // Sends what is waiting. While it is not `reading`, silence is not the primary's fault.
  void flush(bool reading);

  void receive(std::string_view bytes) override;
  bool wants_input() const override { return reading_ && input_.size() < kMaxUnread; }
  std::string_view output() override { return output_.view(); }
  void sent(std::size_t count) override { output_.consume(count); }
  void disconnected(std::string_view why) override;

 private:
  static constexpr std::size_t kMaxUnread = std::size_t{256} << 10;

  const Clock& clock_;
  Handshake handshake_;
  std::optional<Handshake::Outcome> outcome_;
  std::optional<std::string> broken_;
  ByteBuffer input_;
  ByteBuffer output_;
  SteadyTime heard_;
  bool reading_ = true;
  std::unique_ptr<Connection> connection_;
};

}  // namespace mayfly
