// The last lines of the process's log, kept in memory for the dashboard.
#pragma once

#include <string>
#include <vector>

#include "common/clock.h"

namespace mayfly::log {

struct Line {
  UnixTime time;
  bool is_warning;  // It is true for errors too.
  std::string text;
};

// Returns the latest notices, warnings and errors, oldest first. Any thread may call it.
std::vector<Line> recent();

}  // namespace mayfly::log
