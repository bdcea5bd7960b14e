#include "ctl/client/connection.h"

#include <fmt/core.h>

#include "common/text.h"

namespace mayfly::ctl {

Result<NodeConnection> NodeConnection::open(const Target& target) {
  NodeConnection connection{target, nullptr};
  auto socket = Socket::connect(target);
  if (!socket) return connection.failure("cannot connect: " + socket.error().message);
  connection.socket_ = std::move(*socket);
  const Access& access = target.access;
  if (!access.password.empty() || !access.user.empty()) {
    const auto reply = access.user.empty() ? connection.ask({"AUTH", access.password})
                                           : connection.ask({"AUTH", access.user, access.password});
    if (!reply) return reply.error();
  }
  return connection;
}

Result<ReplyValue> NodeConnection::call(Args command) {
  send(command);
  return receive();
}

Result<ReplyValue> NodeConnection::ask(Args command) {
  auto reply = call(command);
  if (!reply || !reply->is_error()) return reply;
  if (reply->text.starts_with("NOAUTH")) {
    return failure("a password is needed: set MAYFLY_PASSWORD, or give --password");
  }
  return failure(fmt::format("{} failed: {}", command[0], reply->text));
}

Result<NodeInfo> NodeConnection::info(std::string_view section) {
  const auto reply = ask({"INFO", section});
  if (!reply) return reply.error();
  return NodeInfo{reply->text};
}

Status NodeConnection::flush() {
  if (!health_ || output_.empty()) return health_;
  const Status written = socket_->write(output_.view(), timeout_);
  output_.clear();
  return note(written);
}

Status NodeConnection::read_more() {
  return health_ ? note(socket_->read(input_, timeout_)) : health_;
}

Result<ReplyValue> NodeConnection::receive() {
  for (Status status = flush();; status = read_more()) {
    if (!status) return status.error();
    std::string_view rest = input_.view();
    auto taken = take_reply(rest);
    if (!taken) return note(taken.error()).error();
    if (*taken) {
      input_.consume(input_.size() - rest.size());
      return std::move(**taken);
    }
  }
}

Error NodeConnection::failure(std::string_view what) const {
  return {fmt::format("{}: {}", printable(address_.text()), printable(what, 1000))};
}

Status NodeConnection::note(const Status& transport) {
  if (!transport) health_ = failure(transport.error().message);
  return health_;
}

Result<ReplyValue> ask(const Target& target, NodeConnection::Words command) {
  auto connection = NodeConnection::open(target);
  if (!connection) return connection.error();
  return connection->ask(command);
}

Result<NodeInfo> info_of(const Target& target, std::string_view section) {
  return despite_demotion([&]() -> Result<NodeInfo> {
    auto connection = NodeConnection::open(target);
    if (!connection) return connection.error();
    return connection->info(section);
  });
}

}  // namespace mayfly::ctl
