// Copies bytes at the speed of `memmove`. GCC 12's `std::ranges::copy` moves them one at a time.
#pragma once

#include <algorithm>
#include <string_view>

namespace mayfly {

// Returns the end of the copy.
inline char* copy_bytes(std::string_view bytes, char* out) {
  return std::copy(bytes.begin(), bytes.end(), out);
}

}  // namespace mayfly
