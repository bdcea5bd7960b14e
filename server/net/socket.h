// A socket, with or without TLS, as a Connection.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/net/lookup.h"
#include "server/net/transport.h"

namespace mayfly {

class EventLoop;

// Nothing is read before the first `wake`.
std::unique_ptr<MovableConnection> connection_of(EventLoop& loop, Transport transport,
                                                 ConnectionHandler& handler);

// Has TCP probe a connection that has been silent for that long. It does nothing for 0.
void keep_alive(int socket, std::chrono::seconds after);

// These may be called once it is connected.
class DialledConnection : public MovableConnection {
 public:
  // Tells the other end that no more will be sent. Reading goes on.
  virtual void end_output() = 0;
  virtual void keep_alive(std::chrono::seconds after) = 0;
};

// Dials a host whose addresses have been looked up already.
std::unique_ptr<DialledConnection> dial(EventLoop& loop, const std::string& host,
                                        const HostAddresses& addresses, const TlsContext& tls,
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
