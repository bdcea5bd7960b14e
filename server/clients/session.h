// One client's connection, as bytes in and bytes out, with all that is known of the client.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "commands/call.h"
#include "commands/caller.h"
#include "commands/publisher.h"
#include "common/connection.h"
#include "common/resp/request_parser.h"
#include "primary/feed.h"
#include "server/access/login.h"
#include "server/clients/outbox.h"

namespace mayfly {

class Batch;
class Node;
struct OutputLimit;

// Where a connection runs between.
struct Endpoints {
  Address remote;
  Address local;
  bool is_local = true;  // From this machine.
  bool outside = false;  // It came by `outside-port`.
  int descriptor = -1;
};

// What commands set and read, as plain data.
struct ClientState {
  enum class Replies : std::uint8_t { on, off, skip_next };

  std::string name;
  std::string library_name;
  std::string library_version;
  Replies replies = Replies::on;
  bool no_touch = false;
  bool no_evict = false;
  bool monitors = false;
  // Nothing without CLIENT TRACKING; otherwise who gets its invalidations, or 0 for itself.
  std::optional<std::uint64_t> tracking;
  std::array<std::set<std::string, std::less<>>, 3> subscriptions;  // By ChannelKind.
  ReplicaHello hello;
  const Command* last_command = nullptr;
  Offset last_write{};  // Where the stream ended after its latest write.
  SteadyTime last_active{};

  auto& subscribed(ChannelKind kind) { return subscriptions[static_cast<std::size_t>(kind)]; }
};

enum class ClientType : std::uint8_t { normal, pubsub, replica };

// The Outbox is a base so that it exists before the Caller, whose Reply writes to it.
class Session final : private Outbox, public Caller, public ConnectionHandler {
 public:
  // Why its next request is not being run.
  enum class Halt : std::uint8_t {
    none,
    parked,   // The request has to wait for a pause or a snapshot, and will be tried again.
    blocked,  // The last one has not been answered yet.
    ending,   // It closes once its output is sent.
    closed,
  };

  Session(Node& node, std::uint64_t id, Endpoints endpoints);

  // Of a command that has kNeedsSession.
  static Session& of(Call& call) { return static_cast<Session&>(call.caller()); }

  void connect(std::unique_ptr<Connection> connection) { connection_ = std::move(connection); }
  // Closes the session, but hands over its connection.
  std::unique_ptr<Connection> take_connection();

  Node& node() { return node_; }
  std::uint64_t id() const { return id_; }
  const Endpoints& endpoints() const { return endpoints_; }
  SteadyTime created() const { return created_; }
  ClientType type() const;
  const OutputLimit& output_limit() const;
  Outbox& outbox() { return *this; }
  RequestParser& parser() { return parser_; }
  std::size_t unread_bytes() const { return input_.size(); }
  // The stream that is kept for a replica counts too.
  std::size_t unsent_bytes() const { return bytes().size() + (feed_ ? feed_->backlog() : 0); }
  std::size_t memory() const;

  Halt halt() const { return halt_; }
  bool closed() const { return halt_ == Halt::closed; }
  bool runnable() const { return halt_ == Halt::none && bytes().size() < output_pause_; }
  // Of a session that is runnable, parked or blocked.
  void halt(Halt halt);
  // Runs the requests that are waiting.
  void resume();
  void end_after_reply();
  void close();
  // Logs why, and closes.
  void drop(std::string_view why);

  // Makes it a replica's connection.
  void attach(Feed& feed) { feed_ = &feed; }
  Feed* feed() { return feed_; }

  // Writes a message that no request asked for. It never lands inside a reply.
  void push(FunctionRef<void(Reply&)> write);
  bool in_command() const { return in_command_; }
  // Around each of its commands.
  void begin_command() { in_command_ = true; }
  void end_command() {
    in_command_ = false;
    if (!pushes_.empty()) [[unlikely]]
      append_pushes();
  }

  // Sends what may be sent.
  void flush();
  // Frees the buffers of a client that has gone quiet.
  void shed_buffers();

  bool block(Request request, Args keys, ValueType type, Milliseconds timeout) override;
  bool subscribed() const override;
  std::string forbidden(const Command& command, Args args, Nesting nesting) override;
  std::string_view refusal(CommandFlags flags) override;

  void serve_others() override;

  // `parsed` is what another thread found in the bytes, taking them to begin with a request.
  void receive(std::string_view bytes, const std::vector<const Batch*>& parsed);
  void receive(std::string_view bytes) override { receive(bytes, {}); }
  bool wants_input() const override;
  std::string_view output() override;
  void sent(std::size_t count) override;
  void input_ended() override;
  void disconnected(std::string_view why) override;

  ClientState state;
  Login login;

  // The Clients' own notes.
  struct Bookkeeping {
    bool listed_for_flush = false;
    bool listed_for_resume = false;
    std::size_t counted_memory = 0;
    SteadyTime over_soft_limit_since = kNever;
  } accounting;

 private:
  std::size_t serve(std::string_view input, const std::vector<const Batch*>& parsed = {});
  void after_serving();
  bool has_read_ahead() const;
  void append_pushes();

  Node& node_;
  std::uint64_t id_;
  Endpoints endpoints_;
  SteadyTime created_;
  ByteBuffer input_;
  // It arrived while a long script was reading its arguments from the rest.
  ByteBuffer late_input_;
  ByteBuffer pushes_;
  RequestParser parser_;
  Feed* feed_ = nullptr;
  std::size_t output_pause_;
  Halt halt_ = Halt::none;
  bool in_command_ = false;
  bool input_ended_ = false;
  bool warned_ = false;  // That it does not take its replies.
  std::unique_ptr<Connection> connection_;
};

}  // namespace mayfly
