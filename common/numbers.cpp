#include "common/numbers.h"

#include <fast_float/fast_float.h>

#include <cmath>

namespace mayfly {

std::optional<double> parse_double(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = fast_float::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end || std::isnan(number)) return std::nullopt;
  const auto mantissa = text.substr(0, text.find_first_of("eE"));
  const bool out_of_range =
      (std::isinf(number) || number == 0) && mantissa.find_first_of("123456789") != mantissa.npos;
  return out_of_range ? std::nullopt : std::optional{number};
}

NumberText::NumberText(double number) {
  const bool whole = std::abs(number) <= 0x1p62 && number == std::trunc(number);
  const auto written =
      whole ? std::to_chars(digits_.begin(), digits_.end(), number, std::chars_format::fixed)
            : std::to_chars(digits_.begin(), digits_.end(), number);
  size_ = static_cast<std::size_t>(written.ptr - digits_.begin());
}

}  // namespace mayfly
