// A client of a simulated node. Waiting for a reply runs the whole simulation.
#pragma once

#include <deque>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/connection.h"
#include "common/resp/reply_parser.h"
#include "common/resp/request.h"

namespace mayfly {

class Loop;
class Network;
class Timeline;

// It must not outlive its Cluster.
class Client final : private ConnectionHandler {
 public:
  Client(Timeline& timeline, Network& network, const Address& address);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() override;

  // A line is split as an inline command is. These send, and then `await`.
  ReplyValue run(std::string_view line);
  ReplyValue run(Args args);
  ReplyValue run(std::initializer_list<std::string_view> args) { return run(Args{args}); }

  void send(std::string_view line);
  void send(Args args) { send_bytes(encode_request(args)); }
  void send_bytes(std::string_view bytes);

  // The next reply or push. Time moves only if it must. Failing that, an error that starts with
  // CLOSED or, after ten seconds, with SILENT.
  ReplyValue await();
  // The same, if it comes with no time passing.
  std::optional<ReplyValue> poll();
  // The same, if it has come already.
  std::optional<ReplyValue> take();

  bool connected() const { return connection_ != nullptr; }
  void close() { connection_.reset(); }
  void set_reading(bool reading);

 private:
  void receive(std::string_view bytes) override;
  bool wants_input() const override { return reading_; }
  std::string_view output() override { return output_.view(); }
  void sent(std::size_t count) override { output_.consume(count); }
  void disconnected(std::string_view /*why*/) override { close(); }

  Timeline& timeline_;
  std::shared_ptr<Loop> loop_;
  ByteBuffer input_;
  ByteBuffer output_;
  std::deque<ReplyValue> replies_;
  bool reading_ = true;
  std::unique_ptr<Connection> connection_;
};

}  // namespace mayfly
