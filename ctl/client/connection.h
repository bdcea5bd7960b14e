// A blocking RESP2 connection to one node, for one thread.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "common/resp/reply_parser.h"
#include "common/resp/request.h"
#include "ctl/client/node_info.h"
#include "ctl/client/socket.h"

namespace mayfly::ctl {

// Every Error names the node. Once the transport has failed or timed out, all calls fail.
class NodeConnection {
 public:
  using Words = std::initializer_list<std::string_view>;

  // Speaks over `socket` as it is: this neither connects nor authenticates.
  NodeConnection(const Target& target, std::unique_ptr<Socket> socket)
      : address_{target.address}, timeout_{target.access.timeout}, socket_{std::move(socket)} {}
  // Connects, and authenticates if there is a password.
  static Result<NodeConnection> open(const Target& target);

  // An error reply is a value here, and an Error means that the outcome is unknown.
  Result<ReplyValue> call(Args command);
  Result<ReplyValue> call(Words command) { return call(Args{command.begin(), command.size()}); }
  // Here an error reply is an Error too.
  Result<ReplyValue> ask(Args command);
  Result<ReplyValue> ask(Words command) { return ask(Args{command.begin(), command.size()}); }
  Result<NodeInfo> info(std::string_view section = "default");

  // Pipelining: `send` only queues, and `receive` flushes the queue, then reads one reply.
  void send(Args command) { encode_request(command, output_); }
  void send(Words command) { send(Args{command.begin(), command.size()}); }
  std::size_t queued_bytes() const { return output_.size(); }
  Status flush();
  Result<ReplyValue> receive();

  // For what is not a reply, such as a snapshot: the bytes not yet taken, and a wait for more.
  ByteBuffer& input() { return input_; }
  Status read_more();

  const Address& address() const { return address_; }
  // "HOST:PORT: what", made safe to print.
  Error failure(std::string_view what) const;

 private:
  Status note(const Status& transport);

  Address address_;
  Milliseconds timeout_;
  std::unique_ptr<Socket> socket_;
  Status health_;
  ByteBuffer input_;
  ByteBuffer output_;
};

// Runs a query that opens its own connections, and again if a node hung up on it. A member closes
// its clients when it is demoted, and once more when it hears of its successor.
template <typename Query>
auto despite_demotion(Query query) {
  for (int retries = 2;; --retries) {
    auto result = query();
    if (result || retries == 0 || !result.error().message.ends_with(kClosedByPeer)) return result;
  }
}

// Opens a connection for one command. An error reply is an Error.
Result<ReplyValue> ask(const Target& target, NodeConnection::Words command);
Result<NodeInfo> info_of(const Target& target, std::string_view section = "default");

}  // namespace mayfly::ctl
