#include "commands/long_double.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "common/resp/reply.h"

namespace mayfly {
namespace {

// Room for the largest number, written out.
constexpr std::size_t kLongestText = 5120;

}  // namespace

std::optional<long double> parse_long_double(std::string_view text) {
  if (text.empty() || text.size() >= kLongestText || text.front() <= ' ') return std::nullopt;
  const std::string terminated{text};
  char* end = nullptr;
  errno = 0;
  const long double number = std::strtold(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(number) || number == 0);
  if (end != terminated.c_str() + text.size() || out_of_range || std::isnan(number))
    return std::nullopt;
  return number;
}

std::string long_double_text(long double number) {
  std::array<char, kLongestText> digits;
  const auto written =
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, 17);
  std::string_view text{digits.data(), written.ptr};
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string{text == "-0" ? "0" : text};
}

void reply_long_double(Reply& reply, long double number) {
  const std::string text = long_double_text(number);
  reply.protocol() == Protocol::resp3 ? reply.raw(',' + text + "\r\n") : reply.bulk(text);
}

}  // namespace mayfly
