// The HTTP port's routes, and who may use them. It has no sockets, and only reads the node.
#pragma once

#include <functional>
#include <optional>

#include "common/resp/request.h"
#include "server/http/history.h"
#include "server/http/message.h"

namespace mayfly {

class Node;

class Site {
 public:
  // Holds copies of all that it needs, so it can run on another thread.
  using Rendering = std::function<HttpResponse()>;

  explicit Site(Node& node) : node_{node} {}

  void advance(SteadyTime now) { history_.advance(node_, now); }
  // Call it between commands.
  Rendering answer(const HttpRequest& request);

 private:
  std::optional<HttpResponse> answer_health_check(std::string_view path);
  // Nothing if the request's sender may run INFO.
  std::optional<HttpResponse> refusal(const HttpRequest& request);
  Rendering metrics();
  Rendering status(const HttpRequest& request);

  Node& node_;
  History history_;
};

}  // namespace mayfly
