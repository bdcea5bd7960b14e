// Settings for scripts and client-side caching.
#pragma once

#include <cstdint>

namespace mayfly {

struct ScriptingSettings {
  std::int64_t busy_threshold_ms = 5000;
  std::int64_t memory_limit = std::int64_t{256} << 20;
  std::int64_t tracking_max_keys = 1'000'000;
};

}  // namespace mayfly
