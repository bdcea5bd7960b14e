#include "commands/basic/byte_scans.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/vectors.h"

namespace mayfly::basic {
namespace {

// These go by reference, since how one is passed by value depends on the instruction set.
using Words = std::uint64_t __attribute__((vector_size(32)));

std::uint64_t ones_in(const Words& words) {
  const int ones = std::popcount(words[0]) + std::popcount(words[1]) + std::popcount(words[2]) +
                   std::popcount(words[3]);
  return static_cast<std::uint64_t>(ones);
}

// Adds three bits in every position at once.
void add_bits(Words& carry, Words& sum, const Words& first, const Words& second) {
  const Words partial = sum ^ first;
  carry = (sum & first) | (partial & second);
  sum = partial ^ second;
}

void add_next_two(Words& carry, Words& sum, std::string_view& bytes) {
  Words first;
  Words second;
  std::memcpy(&first, bytes.data(), sizeof first);
  std::memcpy(&second, bytes.data() + sizeof first, sizeof second);
  bytes.remove_prefix(2 * sizeof(Words));
  add_bits(carry, sum, first, second);
}

void add_next_four(Words& carry, Words& twos, Words& ones, std::string_view& bytes) {
  Words first;
  Words second;
  add_next_two(first, ones, bytes);
  add_next_two(second, ones, bytes);
  add_bits(carry, twos, first, second);
}

// This is Harley and Seal's method: eight vectors are summed in binary, position by position, and
// only the carries out of the fours are counted.
std::uint64_t count_by_carries(std::string_view bytes) {
  Words ones{};
  Words twos{};
  Words fours{};
  std::uint64_t count = 0;
  while (bytes.size() >= 8 * sizeof(Words)) {
    Words first;
    Words second;
    Words eights;
    add_next_four(first, twos, ones, bytes);
    add_next_four(second, twos, ones, bytes);
    add_bits(eights, fours, first, second);
    count += 8 * ones_in(eights);
  }
  count += 4 * ones_in(fours) + 2 * ones_in(twos) + ones_in(ones);
  while (!bytes.empty()) {
    Words last{};
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&last), sizeof last));
    count += ones_in(last);
  }
  return count;
}

// It stops at the start of the first block that has another byte.
std::size_t skip_blocks(std::string_view bytes, char filler) {
  constexpr std::size_t kBlock = 4 * sizeof(Words);
  const std::uint64_t filled = static_cast<std::uint8_t>(filler) * (UINT64_MAX / UINT8_MAX);
  std::size_t at = 0;
  for (; at + kBlock <= bytes.size(); at += kBlock) {
    Words differs{};
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kBlock; part += sizeof(Words)) {
      Words words;
      std::memcpy(&words, bytes.data() + at + part, sizeof words);
      differs |= words ^ filled;
    }
    if ((differs[0] | differs[1] | differs[2] | differs[3]) != 0) break;
  }
  return at;
}

}  // namespace

std::uint64_t count_ones_in(std::string_view bytes) {
  return run_vectorized([bytes] { return count_by_carries(bytes); });
}

std::size_t count_leading(std::string_view bytes, char filler) {
  const std::size_t skipped = run_vectorized([=] { return skip_blocks(bytes, filler); });
  return std::min(bytes.find_first_not_of(filler, skipped), bytes.size());
}

}  // namespace mayfly::basic
