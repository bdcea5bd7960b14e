// The numbers of INCRBYFLOAT and HINCRBYFLOAT, which have a long double's precision in Redis.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly {

// Gives nothing for NaN, or for a value out of range.
std::optional<long double> parse_long_double(std::string_view text);

// The number must be finite. The text has up to 17 decimal places, and no exponent.
std::string long_double_text(long double number);

}  // namespace mayfly
