// A string as an array of bits. Bit 0 is the highest of the first byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "commands/basic/range.h"
#include "commands/call.h"

namespace mayfly::basic {

// Bits past the end are 0.
inline bool bit_at(std::string_view bytes, std::uint64_t offset) {
  return offset / 8 < bytes.size() && (bytes[offset / 8] & (0x80 >> offset % 8)) != 0;
}

inline void put_bit(std::span<char> bytes, std::uint64_t offset, bool bit) {
  const int mask = 0x80 >> offset % 8;
  char& byte = bytes[offset / 8];
  byte = static_cast<char>(bit ? byte | mask : byte & ~mask);
}

// `bits` must lie within the string.
std::uint64_t count_ones(std::string_view bytes, Range bits);
std::optional<std::uint64_t> find_bit(std::string_view bytes, Range bits, bool wanted);

// Replies with the error, and gives nothing, if no string could have that bit. Given a `width`,
// "#N" means the Nth field of that width.
std::optional<std::uint64_t> bit_offset_arg(Call& call, std::size_t position, int width = 0);

}  // namespace mayfly::basic
