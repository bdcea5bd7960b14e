// Encodes the RDB format's lengths, strings and fixed-width numbers.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/byte_buffer.h"
#include "persistence/rdb/format.h"

namespace mayfly::rdb {

inline constexpr std::size_t kMaxLengthSize = 9;

template <typename Fixed>
void put_fixed(ByteBuffer& out, Fixed value) {
  char* at = out.reserve(sizeof value);
  std::memcpy(at, &value, sizeof value);
  out.commit(at + sizeof value);
}

inline char* encode_length(char* at, std::uint64_t length) {
  if (length < (1U << 6)) {
    *at++ = static_cast<char>(length);
  } else if (length < (1U << 14)) {
    *at++ = static_cast<char>(kLength14 | (length >> 8));
    *at++ = static_cast<char>(length);
  } else {
    const bool wide = length > UINT32_MAX;
    *at++ = static_cast<char>(wide ? kLength64 : kLength32);
    for (int shift = wide ? 56 : 24; shift >= 0; shift -= 8) {
      *at++ = static_cast<char>(length >> shift);
    }
  }
  return at;
}

inline void put_length(ByteBuffer& out, std::uint64_t length) {
  out.commit(encode_length(out.reserve(kMaxLengthSize), length));
}

inline void put_string(ByteBuffer& out, std::string_view text) {
  char* at = encode_length(out.reserve(kMaxLengthSize + text.size()), text.size());
  out.commit(std::copy(text.begin(), text.end(), at));
}

}  // namespace mayfly::rdb
