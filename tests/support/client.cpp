#include "tests/support/client.h"

#include <stdexcept>
#include <vector>

#include "common/text.h"
#include "tests/support/network.h"

namespace mayfly {

Client::Client(Timeline& timeline, Network& network, const Address& address)
    : timeline_{timeline}, loop_{std::make_shared<Loop>(timeline, std::string{kClientHost})} {
  connection_ = network.dial(loop_, address, *this);
}

Client::~Client() { loop_->end(); }

ReplyValue Client::run(std::string_view line) {
  send(line);
  return await();
}

ReplyValue Client::run(Args args) {
  send(args);
  return await();
}

void Client::send(std::string_view line) {
  const auto words = split_words(line).value();
  send(std::vector<std::string_view>{words.begin(), words.end()});
}

void Client::send_bytes(std::string_view bytes) {
  output_.append(bytes);
  if (connection_) connection_->wake();
}

ReplyValue Client::await() {
  timeline_.run_until([this] { return !replies_.empty() || !connected(); }, timeline_.now() + 10s);
  if (auto reply = take()) return std::move(*reply);
  return {.kind = ReplyValue::Kind::error,
          .text = connected() ? "SILENT no reply came" : "CLOSED the connection has ended"};
}

std::optional<ReplyValue> Client::poll() {
  timeline_.run_until([this] { return !replies_.empty(); }, timeline_.now());
  return take();
}

std::optional<ReplyValue> Client::take() {
  if (replies_.empty()) return std::nullopt;
  ReplyValue reply = std::move(replies_.front());
  replies_.pop_front();
  return reply;
}

void Client::set_reading(bool reading) {
  reading_ = reading;
  if (connection_) connection_->wake();
}

void Client::receive(std::string_view bytes) {
  input_.append(bytes);
  std::string_view rest = input_.view();
  while (true) {
    auto reply = take_reply(rest);
    if (!reply) throw std::runtime_error{"a malformed reply: " + reply.error().message};
    if (!*reply) break;
    replies_.push_back(std::move(**reply));
  }
  input_.consume(input_.size() - rest.size());
  connection_->wake();
}

}  // namespace mayfly
