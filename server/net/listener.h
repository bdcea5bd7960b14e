// Accepts clients on the configured ports and socket, and hands them to the node.
#pragma once

#include <functional>
#include <memory>

#include "common/result.h"
#include "server/net/transport.h"

namespace mayfly {

class EventLoop;
class Node;
class Session;

// Gives a new client's connection to the thread that is to serve it.
using ConnectionMaker = std::function<std::unique_ptr<Connection>(Transport, Session&)>;

class Listener {
 public:
  virtual ~Listener() = default;
};

Result<std::unique_ptr<Listener>> listen(EventLoop& loop, Node& node,
                                         ConnectionMaker make_connection);

}  // namespace mayfly
