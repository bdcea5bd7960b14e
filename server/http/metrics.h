// INFO's fields in Prometheus's text format.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "commands/latency_histogram.h"
#include "common/info.h"
#include "server/http/health.h"

namespace mayfly {

struct MetricsSource {
  Info info;
  Health health;
  std::vector<std::pair<std::string_view, LatencyHistogram>> latencies{};  // By command.
};

// Every gauge and counter becomes mayfly_NAME, in seconds where INFO has another unit of time, and
// with _total if it is a counter. Fields that have parts, such as `db0`, become labelled series.
std::string render_metrics(const MetricsSource& source);

}  // namespace mayfly
