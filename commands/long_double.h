// The numbers of INCRBYFLOAT and HINCRBYFLOAT, which have a long double's precision in Redis.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly {

class Reply;

// Gives nothing for NaN, or for a value out of range.
std::optional<long double> parse_long_double(std::string_view text);

// The number must be finite. The text has up to 17 decimal places, and no exponent.
std::string long_double_text(long double number);
// Writes that text, as a double in RESP3.
void reply_long_double(Reply& reply, long double number);

}  // namespace mayfly
