// Refuses a write that could never fit, before it has evicted every key in the attempt.
#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "common/settings/eviction_settings.h"

namespace mayfly {

inline constexpr std::string_view kLargerThanMaxmemory =
    "OOM command not allowed when its value is larger than 'maxmemory'.";

// Under a limit so low that it only serves to refuse writes, small ones get Redis's own error.
inline constexpr std::size_t kNeverOversize = std::size_t{64} << 10;

inline bool larger_than_maxmemory(const EvictionSettings& settings, std::size_t bytes) {
  return bytes > kNeverOversize && settings.maxmemory > 0 &&
         std::cmp_greater(bytes, settings.maxmemory);
}

}  // namespace mayfly
