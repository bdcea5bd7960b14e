// The seeded hash of keys and members. Seeds differ at each start, so collisions cannot be planned.
#pragma once

#include <cstdint>
#include <string_view>

namespace mayfly {

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed);

}  // namespace mayfly
