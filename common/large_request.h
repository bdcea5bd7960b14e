// A request that is nearly all one large value gets a buffer of its own, which the value then
// keeps.
#pragma once

#include <cstddef>
#include <optional>

#include "common/resp/request_parser.h"

namespace mayfly {

// The room that is left after a value for the arguments that may follow it, such as SET's options.
inline constexpr std::size_t kLastArguments = 128;
// A declared length alone gets a client no more memory than this.
inline constexpr std::size_t kTakenOnTrust = std::size_t{1} << 20;

inline bool is_nearly_all(std::size_t value, std::size_t buffer) {
  return buffer - value <= value / 32;
}

// The size of that buffer, if the parser has stopped in such a value, of more than `least` bytes.
inline std::optional<std::size_t> large_request_size(const RequestParser& parser,
                                                     std::size_t least) {
  const auto [size, end] = parser.awaited();
  if (size <= least || !is_nearly_all(size, end + kLastArguments)) return {};
  return end + kLastArguments;
}

}  // namespace mayfly
