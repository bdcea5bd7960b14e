// An open connection that belongs to no thread yet, and the Wires that can give theirs up.
#pragma once

#include <functional>
#include <memory>

#include "common/connection.h"
#include "server/net/tls_session.h"

namespace mayfly {

struct Transport {
  int descriptor = -1;
  std::shared_ptr<TlsSession> tls;
};

// Every Connection that a Listener gives a session is one.
class MovableConnection : public Connection {
 public:
  // Its ConnectionHandler is not called again. `take` is called on the socket's thread, unless that
  // has closed.
  virtual void give_up(std::function<void(Transport)> take) = 0;
};

}  // namespace mayfly
