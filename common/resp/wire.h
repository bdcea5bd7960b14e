// The pieces that requests and replies are both made of, written to memory known to have room.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mayfly::resp {

// The longest line of a type byte and a number.
inline constexpr std::size_t kMaxHeader = 23;
// The most that a bulk string takes beyond its own bytes.
inline constexpr std::size_t kBulkOverhead = kMaxHeader + 2;

inline char* put_crlf(char* out) {
  out[0] = '\r';
  out[1] = '\n';
  return out + 2;
}

inline char* put_header(char* out, char type, std::int64_t number) {
  *out++ = type;
  if (number >= 0 && number < 10) {
    *out++ = static_cast<char>('0' + number);
    return put_crlf(out);
  }
  return put_crlf(std::to_chars(out, out + 20, number).ptr);
}

inline char* put_bulk(char* out, std::string_view bytes) {
  out = put_header(out, '$', static_cast<std::int64_t>(bytes.size()));
  return put_crlf(std::copy(bytes.begin(), bytes.end(), out));
}

}  // namespace mayfly::resp
