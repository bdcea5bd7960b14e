// The arguments that SCAN, HSCAN, SSCAN and ZSCAN share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/glob.h"

namespace mayfly {

class Call;

// TYPE is only for keys, NOVALUES for a hash, and NOSCORES for a sorted set.
enum class ScanTarget : std::uint8_t { keys, hash, set, zset };

struct ScanOptions {
  std::uint64_t cursor = 0;
  std::string_view pattern = "*";
  std::size_t count = 10;                // At least 1, and at most INT64_MAX.
  std::optional<std::string_view> type;  // In any letter case, and perhaps no type's name.
  bool no_values = false;

  bool matches(std::string_view name) const { return glob_matches(pattern, name); }
};

// Each replies with the error, and gives nothing, if an argument is bad. Redis checks a
// collection's cursor before its key, and the options after it.
std::optional<std::uint64_t> parse_cursor(Call& call, std::size_t position);
std::optional<ScanOptions> parse_scan(Call& call, std::size_t cursor_position, ScanTarget target);

}  // namespace mayfly
