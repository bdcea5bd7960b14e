#include "replica/link.h"

namespace mayfly {

Link::Link(Dialer& dialer, const Clock& clock, const Address& primary, Handshake handshake)
    : clock_{clock}, handshake_{std::move(handshake)}, heard_{clock.steady()} {
  send(handshake_.request());
  connection_ = dialer.dial(primary, *this);
}

std::optional<std::string> Link::take_line() {
  constexpr std::size_t kLongestLine = 4096;
  while (true) {
    const auto end = input_.view().find('\n');
    if (end == std::string_view::npos) {
      if (input_.size() > kLongestLine) disconnected("it does not speak Redis's protocol");
      return std::nullopt;
    }
    std::string line{input_.view().substr(0, end)};
    input_.consume(end + 1);
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) return line;
  }
}

void Link::flush(bool reading) {
  reading_ = reading;
  if (!reading) heard_ = clock_.steady();
  if (connection_) connection_->wake();
}

void Link::receive(std::string_view bytes) {
  heard_ = clock_.steady();
  input_.append(bytes);
  while (!outcome_) {
    const auto line = take_line();
    if (!line) return;
    auto taken = handshake_.take_reply(*line);
    if (!taken) return disconnected(taken.error().message);
    outcome_ = std::move(*taken);
    if (!outcome_) send(handshake_.request());
  }
}

void Link::disconnected(std::string_view why) {
  if (!broken_) broken_ = why;
  connection_.reset();
}

}  // namespace mayfly
