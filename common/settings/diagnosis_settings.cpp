#include "common/settings/diagnosis_settings.h"

#include <fmt/core.h>

#include "common/numbers.h"
#include "common/settings/bindings.h"

namespace mayfly {

using namespace setting;

namespace {

constexpr Choice<HttpTls> kHttpTls[] = {
    {"auto", HttpTls::with_tls_port}, {"yes", HttpTls::always}, {"no", HttpTls::never}};

constexpr Choice<DebugAccess> kDebugAccess[] = {
    {"no", DebugAccess::nobody}, {"local", DebugAccess::local}, {"yes", DebugAccess::everybody}};

Binding percentiles(std::vector<double>& field) {
  return {.set = [&field](Words words) -> Status {
            constexpr std::size_t kMost = 32;
            if (words.size() > kMost) return Error{"there may be at most 32 percentiles"};
            std::vector<double> parsed;
            for (const std::string& word : words) {
              const double percentile = parse_double(word).value_or(-1);
              if (percentile < 0 || percentile > 100) {
                return Error{"each percentile must be a number from 0 to 100"};
              }
              parsed.push_back(percentile);
            }
            field = std::move(parsed);
            return {};
          },
          .get =
              [&field] {
                std::vector<std::string> words;
                words.reserve(field.size());
                for (const double each : field) words.push_back(fmt::format("{}", each));
                return joined(words);
              },
          .accepts = "numbers from 0 to 100",
          .shape = Binding::Shape::words};
}

Binding address_or_none(std::optional<Address>& field) {
  return {.set = [&field](Words words) -> Status {
            const auto parsed = Address::parse(words[0]);
            if (!parsed && !words[0].empty()) return parsed.error();
            field = parsed ? std::optional{*parsed} : std::nullopt;
            return {};
          },
          .get = [&field] { return field ? field->text() : ""; },
          .accepts = "HOST:PORT"};
}

}  // namespace

void add_diagnosis_settings(SettingTable& table, DiagnosisSettings& diagnosis) {
  table.area("Monitoring");
  table.add({.name = "http-port",
             .value = integer(diagnosis.http_port, 0, 65535),
             .change = Change::at_start,
             .summary = "The port for the dashboard, metrics and health checks; 0 for none."});
  table.add({.name = "http-bind",
             .value = addresses(diagnosis.http_bind),
             .change = Change::at_start,
             .summary = "The addresses that `http-port` listens on, written as for `bind`."});
  table.add({.name = "http-allowed-hosts",
             .value = addresses(diagnosis.http_allowed_hosts),
             .summary = "Names that a request's `Host` may have, besides IP addresses, `localhost` "
                        "and the node's own; `*` is a wildcard."});
  table.add({.name = "http-announce-address",
             .value = address_or_none(diagnosis.http_announce_address),
             .change = Change::at_start,
             .summary = "Where the other members' dashboards link to this one's, if not to "
                        "`http-port` on this member's host."});
  table.add({.name = "http-tls",
             .value = one_of(diagnosis.http_tls, kHttpTls),
             .change = Change::at_start,
             .summary = "Whether `http-port` speaks HTTPS; `auto` does if `tls-port` is set."});
  table.add({.name = "slowlog-log-slower-than",
             .alias = "commandlog-execution-slower-than",
             .value = integer(diagnosis.slowlog_slower_than_us, -1, INT64_MAX),
             .summary = "Commands that take this many microseconds enter SLOWLOG; -1 for none."});
  table.add({.name = "slowlog-max-len",
             .alias = "commandlog-slow-execution-max-len",
             .value = integer(diagnosis.slowlog_max_len, 0, INT64_MAX),
             .summary = "How many commands SLOWLOG keeps."});
  table.add({.name = "latency-monitor-threshold",
             .value = integer(diagnosis.latency_threshold_ms, 0, INT64_MAX),
             .summary = "LATENCY records stalls of this many milliseconds or more; 0 for none."});
  table.add({.name = "latency-tracking",
             .value = yes_no(diagnosis.latency_tracking),
             .summary = "Keeps a histogram of each command's running time."});
  table.add({.name = "latency-tracking-info-percentiles",
             .value = percentiles(diagnosis.latency_percentiles),
             .summary = "The percentiles that INFO latencystats shows."});
  table.add({.name = "enable-debug-command",
             .value = one_of(diagnosis.debug_access, kDebugAccess),
             .change = Change::at_start,
             .summary = "Whether clients may use DEBUG; `local` allows those on this machine."});
}

}  // namespace mayfly
