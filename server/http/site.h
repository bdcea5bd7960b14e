// The HTTP port's routes, and who may use them. It has no sockets, and only reads the node.
#pragma once

#include <functional>
#include <optional>

#include "common/resp/request.h"
#include "server/http/health.h"
#include "server/http/history.h"
#include "server/http/message.h"

namespace mayfly {

class AccessControl;
class Diagnosis;
class PartList;

class Site {
 public:
  // Holds copies of all that it needs, so it can run on another thread.
  using Rendering = std::function<HttpResponse()>;

  struct Needs {
    const Services& services;
    PartList& parts;
    AccessControl& access;
    Diagnosis& diagnosis;
    std::function<Health()> health;
  };

  explicit Site(Needs needs) : needs_{std::move(needs)} {}

  void advance(SteadyTime now) { history_.advance(needs_.services, needs_.parts, now); }
  // Call it between commands.
  Rendering answer(const HttpRequest& request);

 private:
  std::optional<HttpResponse> answer_health_check(std::string_view path);
  // Nothing if the request's sender may run INFO.
  std::optional<HttpResponse> refusal(const HttpRequest& request);
  Rendering metrics();
  Rendering status(const HttpRequest& request);

  Needs needs_;
  History history_;
};

}  // namespace mayfly
