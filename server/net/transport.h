// An open connection that belongs to no thread yet, and the Wires that can give theirs up.
#pragma once

#include <functional>
#include <memory>

#include "common/peer.h"
#include "server/net/tls_session.h"

namespace mayfly {

struct Transport {
  int descriptor = -1;
  std::shared_ptr<TlsSession> tls;
};

// Every Wire that a Listener gives a session is one.
class MovableWire : public Wire {
 public:
  // Its Peer is not called again. `take` is called on the socket's thread, unless that has closed.
  virtual void give_up(std::function<void(Transport)> take) = 0;
};

}  // namespace mayfly
