#include "commands/basic/bitmap.h"

#include <bit>
#include <cstring>

#include "commands/basic/basic.h"
#include "common/numbers.h"

namespace mayfly::basic {
namespace {

constexpr std::uint64_t kWordBits = 64;

// The next 64 bits, in some order, if they start a byte and are all in the range.
std::optional<std::uint64_t> leading_word(std::string_view bytes, Range bits) {
  if (bits.begin % 8 != 0 || bits.size() < kWordBits) return std::nullopt;
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + bits.begin / 8, sizeof word);
  return word;
}

}  // namespace

std::uint64_t count_ones(std::string_view bytes, Range bits) {
  std::uint64_t ones = 0;
  while (bits.size() > 0) {
    if (const auto word = leading_word(bytes, bits)) {
      ones += static_cast<std::uint64_t>(std::popcount(*word));
      bits.begin += kWordBits;
    } else if (bit_at(bytes, bits.begin++)) {
      ++ones;
    }
  }
  return ones;
}

std::optional<std::uint64_t> find_bit(std::string_view bytes, Range bits, bool wanted) {
  const std::uint64_t word_without = wanted ? 0 : UINT64_MAX;
  while (bits.size() > 0) {
    if (bit_at(bytes, bits.begin) == wanted) return bits.begin;
    bits.begin += leading_word(bytes, bits) == word_without ? kWordBits : 1;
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
