// A socket, with or without TLS, as a Connection.
#pragma once

#include <memory>

#include "server/net/transport.h"

namespace mayfly {

class EventLoop;

// Nothing is read before the first `wake`.
std::unique_ptr<MovableConnection> connection_of(EventLoop& loop, Transport transport,
                                                 ConnectionHandler& handler);

class SocketDialer final : public Dialer {
 public:
  SocketDialer(EventLoop& loop, std::function<TlsContext()> tls)
      : loop_{loop}, tls_{std::move(tls)} {}

  std::unique_ptr<Connection> dial(const Address& address, ConnectionHandler& handler) override;

 private:
  EventLoop& loop_;
  std::function<TlsContext()> tls_;
};

}  // namespace mayfly
