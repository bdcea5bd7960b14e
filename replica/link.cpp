#include "replica/link.h"

#include <utility>

namespace mayfly {

Link::Link(Dialer& dialer, const Clock& clock, const Address& primary, std::string_view login,
           Handshake handshake)
    : handshake_{std::move(handshake)},
      connection_{dialer, clock, primary, login, [this] { continue_handshake(); }} {
  connection_.send(handshake_.request());
}

void Link::continue_handshake() {
  while (!outcome_) {
    const auto line = connection_.take_line();
    if (!line) return;
    auto taken = handshake_.take_reply(*line);
    if (!taken) return connection_.close(taken.error().message);
    outcome_ = std::move(*taken);
    if (!outcome_) connection_.send(handshake_.request());
  }
}

}  // namespace mayfly
