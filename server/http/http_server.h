// The read-only HTTP port: metrics, health and the dashboard.
#pragma once

#include <memory>

#include "common/part.h"
#include "common/result.h"
#include "server/http/site.h"

namespace mayfly {

class EventLoop;
class Tls;

// `loop` is the keyspace thread's. The port is served until the part is destroyed. The part is
// null if there is no `http-port`.
Result<std::unique_ptr<Part>> open_http(EventLoop& loop, const Tls& tls, Site::Needs needs);

}  // namespace mayfly
