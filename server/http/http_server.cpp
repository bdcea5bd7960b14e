#include "server/http/http_server.h"

namespace mayfly {

Result<std::unique_ptr<Part>> open_http(EventLoop& /*loop*/, Node& /*node*/) {
  return std::make_unique<Part>();
}

}  // namespace mayfly
