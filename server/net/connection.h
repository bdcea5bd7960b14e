// A socket as a Wire.
#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <memory>

#include "common/peer.h"
#include "server/net/event_loop.h"

namespace mayfly {

using Socket = boost::asio::generic::stream_protocol::socket;

// Nothing is read before the first `wake`.
std::unique_ptr<Wire> wire_of(EventLoop& loop, Socket socket, Peer& peer);

class SocketDialer final : public Dialer {
 public:
  explicit SocketDialer(EventLoop& loop) : loop_{loop} {}

  std::unique_ptr<Wire> dial(const Address& address, Peer& peer) override;

 private:
  EventLoop& loop_;
};

}  // namespace mayfly
