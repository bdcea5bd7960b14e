#include "commands/basic/bitmap.h"

#include <algorithm>

#include "commands/basic/basic.h"
#include "commands/basic/byte_scans.h"
#include "common/numbers.h"

namespace mayfly::basic {
namespace {

// The whole bytes of a range that starts a byte.
std::string_view whole_bytes(std::string_view bytes, Range bits) {
  return bits.begin % 8 == 0 ? bytes.substr(bits.begin / 8, bits.size() / 8) : std::string_view{};
}

}  // namespace

std::uint64_t count_ones(std::string_view bytes, Range bits) {
  std::uint64_t ones = 0;
  while (bits.size() > 0) {
    if (const auto whole = whole_bytes(bytes, bits); !whole.empty()) {
      ones += count_ones_in(whole);
      bits.begin += 8 * whole.size();
    } else if (bit_at(bytes, bits.begin++)) {
      ++ones;
    }
  }
  return ones;
}

std::optional<std::uint64_t> find_bit(std::string_view bytes, Range bits, bool wanted) {
  while (bits.size() > 0) {
    if (bit_at(bytes, bits.begin) == wanted) return bits.begin;
    const std::size_t without = count_leading(whole_bytes(bytes, bits), wanted ? '\0' : '\xff');
    bits.begin += std::max<std::size_t>(8 * without, 1);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> bit_offset_arg(Call& call, std::size_t position, int width) {
  const auto text = call.arg(position);
  const bool in_fields = width > 0 && text.starts_with('#');
  const auto number = parse_integer(text.substr(in_fields ? 1 : 0));
  std::uint64_t offset = 0;
  if (!number || __builtin_mul_overflow(*number, in_fields ? width : 1, &offset) ||
      offset / 8 >= longest_string(call)) {
    return refuse(call, "ERR bit offset is not an integer or out of range");
  }
  return offset;
}

}  // namespace mayfly::basic
