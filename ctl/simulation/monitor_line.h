// A line of `redis-cli monitor`, such as: 1700000000.000123 [0 127.0.0.1:50000] "GET" "key"
#pragma once

#include <string_view>

#include "ctl/simulation/trace_builder.h"

namespace mayfly::ctl {

bool is_monitor_line(std::string_view line);
// Commands with no keys, and those that mayfly does not have, add nothing.
Status add_monitor_line(std::string_view line, TraceBuilder& builder);

}  // namespace mayfly::ctl
