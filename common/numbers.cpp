#include "common/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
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

// The choice between plain and scientific notation is Redis's, as is the unpadded exponent.
NumberText::NumberText(double number) {
  char* const begin = digits_.data();
  const auto write = [&](std::chars_format format) {
    size_ =
        static_cast<std::size_t>(std::to_chars(begin, digits_.end(), number, format).ptr - begin);
  };
  if (!std::isfinite(number) || (std::abs(number) <= 0x1p62 && number == std::trunc(number))) {
    write(std::chars_format::fixed);
    return;
  }
  write(std::chars_format::scientific);
  char* const letter_e = begin + view().find('e');
  int exponent = 0;
  std::from_chars(letter_e + (letter_e[1] == '+' ? 2 : 1), begin + size_, exponent);
  const auto digits = std::count_if(begin, letter_e, [](char each) { return each >= '0'; });
  // The count of zeros after the digits or, if it is negative, of decimal places.
  const auto zeros = exponent + 1 - digits;
  if (zeros < 0 && (zeros > -7 || std::abs(exponent) < 4)) {
    write(std::chars_format::fixed);
  } else if (zeros >= 0 && zeros < 8) {
    const char* end = std::fill_n(std::remove(begin, letter_e, '.'), zeros, '0');
    size_ = static_cast<std::size_t>(end - begin);
  } else if (letter_e[2] == '0') {
    letter_e[2] = letter_e[3];
    --size_;
  }
}

}  // namespace mayfly
