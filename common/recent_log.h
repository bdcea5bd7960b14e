// The last lines of the process's log, kept in memory for the dashboard.
#pragma once

#include <string>
#include <vector>

#include "common/clock.h"

namespace mayfly::log {

struct Line {
  UnixTime time;
  bool is_warning;  // Or worse.
  std::string text;
};

// Notices and worse since `open`, oldest first. Any thread may ask.
std::vector<Line> recent();

}  // namespace mayfly::log
