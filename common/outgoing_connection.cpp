#include "common/outgoing_connection.h"

#include <fmt/core.h>

#include <utility>

#include "common/text.h"

namespace mayfly {

OutgoingConnection::OutgoingConnection(Dialer& dialer, const Clock& clock, const Address& address,
                                       std::string_view login, std::function<void()> on_input)
    : clock_{clock},
      on_input_{std::move(on_input)},
      logged_in_{login.empty()},
      heard_{clock.steady()} {
  output_.append(login);
  connection_ = dialer.dial(address, *this);
}

void OutgoingConnection::send(std::string_view bytes) {
  if (logged_in_) {
    output_.append(bytes);
  } else {
    after_login_ += bytes;
  }
}

void OutgoingConnection::flush() {
  if (connection_) connection_->wake();
}

void OutgoingConnection::set_reading(bool reading) {
  reading_ = reading;
  if (!reading) heard_ = clock_.steady();
}

std::optional<std::string> OutgoingConnection::take_line() {
  while (true) {
    const auto end = input_.view().find('\n');
    if (end == std::string_view::npos) {
      if (input_.size() > kLongestLine) close("it does not speak Redis's protocol");
      return std::nullopt;
    }
    std::string line{input_.view().substr(0, end)};
    input_.consume(end + 1);
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) return line;
  }
}

void OutgoingConnection::close(std::string_view why) {
  // The reason is copied first, because the transport may own its bytes.
  if (!broken_) broken_ = why;
  connection_.reset();
}

void OutgoingConnection::receive(std::string_view bytes) {
  heard_ = clock_.steady();
  input_.append(bytes);
  if (!logged_in_) take_login_reply();
  if (on_input_) on_input_();
}

void OutgoingConnection::take_login_reply() {
  auto line = take_line();
  if (!line) return;
  if (line->starts_with('+')) {
    logged_in_ = true;
    output_.append(std::exchange(after_login_, {}));
    return;
  }
  login_refusal_ = std::move(*line);
  // Whatever followed a refusal answers none of the owner's requests.
  input_.clear();
  close(fmt::format("it answered AUTH with '{}'", printable(login_refusal_)));
}

}  // namespace mayfly
