// Accepts clients on the configured ports and socket, and hands them to the node.
#pragma once

#include <functional>
#include <memory>

#include "common/result.h"
#include "server/net/transport.h"

namespace mayfly {

class EventLoop;
struct Endpoints;
struct Settings;
class Tls;

// Takes over a new client's connection.
using Welcome = std::function<void(Endpoints, Transport)>;

class Listener {
 public:
  virtual ~Listener() = default;
};

Result<std::unique_ptr<Listener>> listen(EventLoop& loop, const Settings& settings, const Tls& tls,
                                         Welcome welcome);

}  // namespace mayfly
