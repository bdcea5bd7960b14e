// Numbers and strings at any alignment, as the packed forms hold them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace mayfly::bytes {

template <typename T>
T load(const char* in) {
  T value;
  std::memcpy(&value, in, sizeof(T));
  return value;
}

template <typename T>
char* store(char* out, T value) {
  std::memcpy(out, &value, sizeof(T));
  return out + sizeof(T);
}

// A string's length takes one byte, or else this byte and four more.
inline constexpr std::uint8_t kLong = UINT8_MAX;

constexpr std::size_t length_size(std::size_t length) { return length < kLong ? 1 : 5; }
constexpr std::size_t string_size(std::string_view text) {
  return length_size(text.size()) + text.size();
}

inline char* put_string(char* out, std::string_view text) {
  out = store(out, static_cast<std::uint8_t>(std::min<std::size_t>(text.size(), kLong)));
  if (text.size() >= kLong) out = store(out, static_cast<std::uint32_t>(text.size()));
  return std::copy(text.begin(), text.end(), out);
}

inline std::string_view get_string(const char* in) {
  const auto length = load<std::uint8_t>(in);
  if (length < kLong) [[likely]]
    return {in + 1, length};
  return {in + 5, load<std::uint32_t>(in + 1)};
}

}  // namespace mayfly::bytes
