// The JSON of /api/status, which is all that the dashboard shows.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/info.h"
#include "server/diagnosis/key_watch.h"
#include "server/http/health.h"
#include "server/http/history.h"

namespace mayfly {

struct StatusSource {
  UnixTime time;
  Info info;
  Health health;
  std::deque<History::Reading> history;
  // Nothing for a user who may not see names of keys, and who then does not see the log either.
  std::optional<KeyWatch::Findings> keys{};
};

std::string render_status(const StatusSource& source);

}  // namespace mayfly
