// Converts between a dense sketch's six-bit registers and a byte for each, sixteen at a time.
#pragma once

#include <cstdint>
#include <span>

namespace mayfly::hyperloglog {

// Sixteen registers take twelve bytes, and a vector is this much longer.
inline constexpr int kVectorOverhang = 4;

// Raises each rank to its register's. The `kVectorOverhang` bytes before `packed` must be readable.
void merge_packed(const char* packed, std::span<std::uint8_t> ranks);
// It also overwrites the `kVectorOverhang` bytes after the registers.
void pack(std::span<const std::uint8_t> ranks, char* packed);

}  // namespace mayfly::hyperloglog
