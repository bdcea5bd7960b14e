// The inner loops of BITCOUNT and BITPOS, over whole bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mayfly::basic {

std::uint64_t count_ones_in(std::string_view bytes);
// How many bytes at the start are `filler`.
std::size_t count_leading(std::string_view bytes, char filler);

}  // namespace mayfly::basic
