// A socket, with or without TLS, as a Wire.
#pragma once

#include <memory>

#include "server/net/transport.h"

namespace mayfly {

class EventLoop;

// Nothing is read before the first `wake`.
std::unique_ptr<MovableWire> wire_of(EventLoop& loop, Transport transport, Peer& peer);

class SocketDialer final : public Dialer {
 public:
  SocketDialer(EventLoop& loop, std::function<TlsContext()> tls)
      : loop_{loop}, tls_{std::move(tls)} {}

  std::unique_ptr<Wire> dial(const Address& address, Peer& peer) override;

 private:
  EventLoop& loop_;
  std::function<TlsContext()> tls_;
};

}  // namespace mayfly
