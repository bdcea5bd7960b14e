// A replica's connection for its primary's reports of recent uses.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/byte_buffer.h"
#include "common/clock.h"
#include "common/connection.h"

namespace mayfly {

// Of RecentUses' reports.
inline constexpr std::string_view kAccessHintsVersion = "1";

class AccessHintsLink final : public ConnectionHandler {
 public:
  // `login` is a request that goes first, or empty.
  AccessHintsLink(Dialer& dialer, const Clock& clock, const Address& primary,
                  std::string_view login);

  // Sends and reads what it can, and gives the next report if a whole one has arrived.
  std::optional<std::string> take_report();

  bool broken() const { return connection_ == nullptr; }
  // The error that the primary answered with, as a real Redis does, or empty.
  const std::string& refusal() const { return refusal_; }
  SteadyTime heard() const { return heard_; }

  void receive(std::string_view bytes) override;
  bool wants_input() const override { return input_.size() < kMaxUnread; }
  std::string_view output() override { return output_.view(); }
  void sent(std::size_t count) override { output_.consume(count); }
  void disconnected(std::string_view /*why*/) override { connection_.reset(); }

 private:
  static constexpr std::size_t kMaxUnread = std::size_t{256} << 10;

  const Clock& clock_;
  ByteBuffer input_;
  ByteBuffer output_;
  SteadyTime heard_;
  std::string refusal_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace mayfly
