#include "server/http/site.h"

#include <fmt/core.h>

#include <utility>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "common/settings/settings.h"
#include "server/access/access_control.h"
#include "server/diagnosis/diagnosis.h"
#include "server/http/dashboard_files.h"
#include "server/http/headers.h"
#include "server/http/metrics.h"
#include "server/http/status.h"

namespace mayfly {
namespace {

using enum HttpResponse::Code;

// A user may see over HTTP what these commands would show.
constexpr std::string_view kSeeingInfo[] = {"info"};
constexpr std::string_view kSeeingKeys[] = {"memory", "survey"};

Site::Rendering ready(HttpResponse response) {
  return [response = std::move(response)] { return response; };
}

Info report_of(PartList& parts, std::string_view sections) {
  Info info{{&sections, 1}};
  parts.report(info);
  return info;
}

HttpResponse dashboard_file(std::string_view path) {
  constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {".html", "text/html; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  const std::string_view name = path == "/" ? "index.html" : path.substr(1);
  for (const DashboardFile& file : dashboard_files()) {
    for (const auto& [ending, type] : kTypes) {
      if (file.name == name && name.ends_with(ending)) return {ok, std::string{file.text}, type};
    }
  }
  return {not_found, "The routes are / /metrics /api/status /healthz /readyz /primary /replica\n"};
}

}  // namespace

Site::Rendering Site::answer(const HttpRequest& request) {
  const auto path = std::string_view{request.target}.substr(0, request.target.find('?'));
  if (!path.starts_with('/')) return ready({bad_request, "The target must start with /\n"});
  if (!is_allowed_host(request.host, needs_.services.settings)) {
    return ready({forbidden, "This Host is not one of http-allowed-hosts\n"});
  }
  const bool reads = request.method == "GET" || request.method == "HEAD";
  // OPTIONS is what HAProxy's checks send unless told otherwise.
  if (reads || request.method == "OPTIONS") {
    if (auto health = answer_health_check(path)) return ready(std::move(*health));
  }
  if (!reads) return ready({wrong_method, "This port is read-only: use GET or HEAD\n"});
  if (auto refused = refusal(request)) return ready(std::move(*refused));
  if (path == "/metrics") return metrics();
  if (path == "/api/status") return status(request);
  return ready(dashboard_file(path));
}

std::optional<HttpResponse> Site::answer_health_check(std::string_view path) {
  const Health health = needs_.health();
  const std::pair<std::string_view, bool> checks[] = {
      {"/healthz", true},
      {"/readyz", health.ready()},
      {"/primary", health.serves == Health::Serves::as_primary},
      {"/replica", health.serves == Health::Serves::as_replica}};
  for (const auto& [route, passes] : checks) {
    if (path != route) continue;
    return HttpResponse{passes ? ok : unavailable, fmt::format("{}\n", health.state)};
  }
  return std::nullopt;
}

std::optional<HttpResponse> Site::refusal(const HttpRequest& request) {
  using Verdict = AccessControl::Verdict;
  auto& access = needs_.access;
  if (request.lacks_certificate) {
    return HttpResponse{forbidden, "A client certificate is required: see tls-auth-clients\n"};
  }
  const auto credentials = parse_authorization(request.authorization);
  if (access.credentials_required()) {
    if (!credentials) return HttpResponse{unauthorized, "A user and password are required\n"};
  } else if (needs_.services.settings.server.protected_mode && !request.is_local) {
    return HttpResponse{forbidden, "protected-mode serves only loopback until a password is set\n"};
  }
  const auto [user, password] = credentials.value_or(HttpCredentials{});
  const Verdict verdict = access.authorize(user, password, kSeeingInfo, request.remote.text());
  if (verdict == Verdict::allowed) return std::nullopt;
  if (verdict == Verdict::not_permitted) return HttpResponse{forbidden, "This user lacks +info\n"};
  return HttpResponse{unauthorized, "The user or password is wrong\n"};
}

Site::Rendering Site::metrics() {
  MetricsSource source{report_of(needs_.parts, "all"), needs_.health()};
  const Meter& meter = needs_.services.executor.meter();
  for (const Command& command : needs_.services.table.rows()) {
    if (const auto& histogram = meter.counts(command).histogram) {
      source.latencies.emplace_back(command.name, *histogram);
    }
  }
  return [source = std::move(source)] {
    return HttpResponse{ok, render_metrics(source), "text/plain; version=0.0.4; charset=utf-8"};
  };
}

Site::Rendering Site::status(const HttpRequest& request) {
  StatusSource source{needs_.services.clock.now(), report_of(needs_.parts, "all"), needs_.health(),
                      history_.readings()};
  const auto sender = parse_authorization(request.authorization).value_or(HttpCredentials{});
  if (needs_.access.also_permits(sender.user, kSeeingKeys)) {
    source.keys = needs_.diagnosis.look_at_keys();
  }
  return [source = std::move(source)] {
    return HttpResponse{ok, render_status(source), "application/json"};
  };
}

}  // namespace mayfly
