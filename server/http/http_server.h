// The read-only HTTP port: metrics, health and the dashboard.
#pragma once

#include <memory>

#include "common/part.h"
#include "common/result.h"

namespace mayfly {

class EventLoop;
class Node;

// `loop` is the keyspace thread's. The port is served until the part is destroyed.
Result<std::unique_ptr<Part>> open_http(EventLoop& loop, Node& node);

}  // namespace mayfly
