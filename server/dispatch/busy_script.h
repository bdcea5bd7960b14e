// Keeps the node answering, mostly with BUSY, while a script runs past `busy-reply-threshold`.
//
// The script's call stack cannot be put aside, so this class enters the event loop again from
// within it. Nothing else does. The loop then runs only sockets' I/O, and no turn or completion, so
// all that can happen under the script is that other sessions receive requests and send replies.
#pragma once

#include <functional>
#include <optional>

#include "commands/batch.h"
#include "common/byte_buffer.h"
#include "common/connection.h"
#include "common/part.h"

namespace mayfly {

class Clients;
class ReplicaConnections;
class Session;

class BusyScript final : public Part {
 public:
  BusyScript(Clients& clients, ReplicaConnections& replicas, std::function<void()> poll_sockets)
      : Part{Phase::upkeep},
        clients_{clients},
        replicas_{replicas},
        poll_sockets_{std::move(poll_sockets)} {}

  // The script that `owner` is running calls it every few milliseconds.
  void serve_others(Session& owner);
  // Whether the caller is running under a script.
  bool active() const { return active_; }
  // Where to parse requests meanwhile, since the script's own arguments are in the usual batch.
  Batch& spare_batch() { return spare_batch_; }

  SteadyTime advance(SteadyTime now) override;

 private:
  // Stands in for the script's session, whose input holds the script's arguments and whose output
  // holds half a reply. It sends nothing, and keeps what arrives.
  struct StandIn final : ConnectionHandler {
    explicit StandIn(std::uint64_t id) : session_id{id} {}

    void receive(std::string_view bytes) override { input.append(bytes); }
    bool wants_input() const override { return false; }
    std::string_view output() override { return {}; }
    void sent(std::size_t /*count*/) override {}
    void input_ended() override { input_has_ended = true; }
    void disconnected(std::string_view /*why*/) override { is_disconnected = true; }

    std::uint64_t session_id;
    ByteBuffer input;
    bool input_has_ended = false;
    bool is_disconnected = false;
  };

  void give_connection_back();

  Clients& clients_;
  ReplicaConnections& replicas_;
  std::function<void()> poll_sockets_;
  Batch spare_batch_;
  std::optional<StandIn> stand_in_;
  bool active_ = false;
};

}  // namespace mayfly
