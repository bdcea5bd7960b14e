// The connection of a replica that has sent PSYNC or SYNC: a feed goes out, acknowledgements come
// in.
#pragma once

#include <memory>

#include "commands/call.h"
#include "commands/caller.h"
#include "common/resp/request_parser.h"
#include "primary/feed.h"
#include "primary/reply_gate.h"
#include "server/clients/client_connection.h"

namespace mayfly {

// It runs no commands and sends no replies, since those would get into the replication stream.
class ReplicaConnection final : public ClientConnection {
 public:
  struct Needs {
    const Services& services;
    ReplyGate& gate;
    ClientCounters& counters;
  };

  // It takes the place of `session` in CLIENT LIST.
  ReplicaConnection(const Needs& needs, const ClientConnection& session,
                    std::unique_ptr<Connection> connection, Feed& feed);

  const Feed& feed() const { return feed_; }
  // Sends what the feed has, and closes the connection once the feed has ended.
  void flush();
  // Takes the replica's requests, which the caller has counted as input already.
  void take_input(std::string_view bytes);

  ClientType type() const override { return ClientType::replica; }
  ClientDetails details() const override;
  void close() override { connection_.reset(); }
  bool closed() const override { return connection_ == nullptr; }

  void receive(std::string_view bytes) override;
  bool wants_input() const override { return true; }
  std::string_view output() override { return feed_.output(); }
  void sent(std::size_t count) override;
  // A feed carries the writes of all clients, so it needs the share of many.
  std::size_t write_share() const override { return std::size_t{8} << 20; }
  void disconnected(std::string_view /*why*/) override { close(); }

 private:
  void take_request(Args args);
  void take_acknowledgement(Args args);

  Needs needs_;
  Feed& feed_;
  ClientDetails details_;
  ByteBuffer input_;
  RequestParser parser_;
  std::vector<std::string_view> args_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace mayfly
