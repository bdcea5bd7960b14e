// When a large value may keep the buffer that it arrived in, rather than be copied out of it.
#pragma once

#include <cstddef>

namespace mayfly {

inline bool is_nearly_all(std::size_t value, std::size_t buffer) {
  return buffer - value <= value / 32;
}

}  // namespace mayfly
