#include "commands/hyperloglog/dense_ranks.h"

#include <bit>
#include <cstddef>
#include <cstring>

#include "common/vectors.h"

namespace mayfly::hyperloglog {
namespace {

static_assert(std::endian::native == std::endian::little, "a word's low byte is the first rank");

using Bytes = std::uint8_t __attribute__((vector_size(16)));
// Each word holds four registers: packed into its three low bytes, or else one to a byte.
using Words = std::uint32_t __attribute__((vector_size(16)));

constexpr std::size_t kPackedSize = sizeof(Bytes) - kVectorOverhang;

Bytes load(const void* from) {
  Bytes bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

// The registers are in the last twelve bytes.
Bytes spread(Bytes packed) {
  auto words = std::bit_cast<Words>(__builtin_shufflevector(packed, packed, 4, 5, 6, 6, 7, 8, 9, 9,
                                                            10, 11, 12, 12, 13, 14, 15, 15));
  words = (words & 0xfff) | (words << 4 & 0xfff0000);
  return std::bit_cast<Bytes>((words & 0x3f003f) | (words << 2 & 0x3f003f00));
}

// The registers come out in the first twelve bytes.
Bytes squeeze(Bytes ranks) {
  auto words = std::bit_cast<Words>(ranks);
  words = (words & 0x3f003f) | (words & 0x3f003f00) >> 2;
  const auto bytes = std::bit_cast<Bytes>((words & 0xfff) | (words & 0xfff0000) >> 4);
  return __builtin_shufflevector(bytes, bytes, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 3, 3, 3);
}

}  // namespace

void merge_packed(const char* packed, std::span<std::uint8_t> ranks) {
  run_vectorized([packed, ranks] {
    const char* in = packed - kVectorOverhang;
    const std::span<std::uint8_t> all = ranks;
    for (std::size_t at = 0; at < all.size(); at += sizeof(Bytes), in += kPackedSize) {
      const Bytes held = load(&all[at]);
      const Bytes seen = spread(load(in));
      const Bytes higher = held > seen ? held : seen;
      std::memcpy(&all[at], &higher, sizeof higher);
    }
  });
}

void pack(std::span<const std::uint8_t> ranks, char* packed) {
  run_vectorized([packed, ranks] {
    char* out = packed;
    const std::span<const std::uint8_t> all = ranks;
    for (std::size_t at = 0; at < all.size(); at += sizeof(Bytes), out += kPackedSize) {
      const Bytes squeezed = squeeze(load(&all[at]));
      std::memcpy(out, &squeezed, sizeof squeezed);
    }
  });
}

}  // namespace mayfly::hyperloglog
