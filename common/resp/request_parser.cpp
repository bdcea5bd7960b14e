#include "common/resp/request_parser.h"

#include <fmt/core.h>

#include "common/headroom.h"
#include "common/numbers.h"
#include "common/text.h"

namespace mayfly {
namespace {

// A request with more arguments than this is checked against the memory that is left. Each takes a
// view here, and as much again in a command that sorts or collects them.
constexpr std::int64_t kManyArgs = 100'000;
constexpr std::size_t kMemoryPerArg = 2 * sizeof(std::string_view);

// The number on a line such as "$12\r\n".
struct Length {
  enum class State : std::uint8_t { read, incomplete, invalid };

  State state;
  std::int64_t number = 0;
  std::size_t end = 0;
};

Length read_unusual_length(std::string_view input, std::size_t at) {
  constexpr std::size_t kLongest = 22;  // A sign, 19 digits and CRLF.
  const auto line = input.substr(at, kLongest);
  const auto stop = line.find_first_not_of("-0123456789");
  if (stop == line.npos || line.substr(stop) == "\r") {
    return {line.size() < kLongest ? Length::State::incomplete : Length::State::invalid};
  }
  const auto number = parse_integer(line.substr(0, stop));
  if (!number || line.substr(stop, 2) != "\r\n") return {Length::State::invalid};
  return {Length::State::read, *number, at + stop + 2};
}

// `at` is just after the type byte. Nearly all lengths have one to three digits.
inline Length read_length(std::string_view input, std::size_t at) {
  if (input.size() - at >= 5) {
    const char* text = input.data() + at;
    const auto digit = [text](int i) { return static_cast<unsigned>(text[i] - '0'); };
    unsigned number = digit(0);
    std::size_t digits = 1;
    if (number - 1 < 9) {
      if (digit(1) < 10) {
        number = number * 10 + digit(1);
        digits = 2;
        if (digit(2) < 10) {
          number = number * 10 + digit(2);
          digits = 3;
        }
      }
      if (text[digits] == '\r' && text[digits + 1] == '\n') {
        return {Length::State::read, number, at + digits + 2};
      }
    }
  }
  return read_unusual_length(input, at);
}

}  // namespace

RequestParser::Parsed RequestParser::parse(std::string_view input,
                                           std::vector<std::string_view>& args,
                                           const RequestLimits& limits) {
  if (input.empty()) return {Outcome::incomplete};
  if (input.front() != '*') return parse_inline(input, args);
  if (checked_ != 0) {
    const auto rest = parse_bulks(input, checked_, bulks_left_, nullptr, limits);
    if (!rest.whole()) return rest;
  }
  const auto count = read_length(input, 1);
  if (count.state == Length::State::incomplete) return {Outcome::incomplete};
  if (count.state == Length::State::invalid || count.number > limits.max_args) {
    return malformed("invalid multibulk length");
  }
  if (count.number > kManyArgs) [[unlikely]] {
    const auto whole = parse_bulks(input, count.end, count.number, nullptr, limits);
    if (!whole.whole()) return whole;
    const auto wanted = args.size() + static_cast<std::size_t>(count.number);
    if (!can_allocate(wanted * kMemoryPerArg)) {
      return malformed("too many arguments for the memory that is left");
    }
    args.reserve(wanted);
  }
  const std::size_t before = args.size();
  const auto parsed = parse_bulks(input, count.end, count.number, &args, limits);
  if (!parsed.whole()) args.resize(before);
  return parsed;
}

RequestParser::Parsed RequestParser::parse_bulks(std::string_view input, std::size_t at,
                                                 std::int64_t count,
                                                 std::vector<std::string_view>* args,
                                                 const RequestLimits& limits) {
  Awaited awaited;
  for (; count > 0 && at < input.size(); --count) {
    if (input[at] != '$') {
      return malformed(fmt::format("expected '$', got '{}'", printable(input.substr(at, 1))));
    }
    const auto length = read_length(input, at + 1);
    if (length.state == Length::State::incomplete) break;
    if (length.state == Length::State::invalid || length.number < 0 ||
        length.number > limits.max_bulk) {
      return malformed("invalid bulk length");
    }
    const auto size = static_cast<std::size_t>(length.number);
    if (input.size() - length.end < size + 2) {
      awaited = {size, length.end + size + 2};
      break;
    }
    const char* bytes = input.data() + length.end;
    if (bytes[size] != '\r' || bytes[size + 1] != '\n') {
      return malformed("a bulk string is longer than its declared length");
    }
    if (args != nullptr) args->emplace_back(bytes, size);
    at = length.end + size + 2;
  }
  if (count > 0) awaited_ = awaited;
  bulks_left_ = count;
  checked_ = count > 0 ? at : 0;
  return count > 0 ? Parsed{Outcome::incomplete} : Parsed{Outcome::resp, at};
}

RequestParser::Parsed RequestParser::parse_inline(std::string_view input,
                                                  std::vector<std::string_view>& args) {
  const auto newline = input.substr(0, kMaxLine + 1).find('\n', checked_);
  if (newline == input.npos) {
    if (input.size() > kMaxLine) return malformed("too big inline request");
    checked_ = input.size();
    awaited_ = {};
    return {Outcome::incomplete};
  }
  checked_ = 0;
  auto words = split_words(input.substr(0, newline));
  if (!words) return malformed("unbalanced quotes in request");
  words_ = std::move(*words);
  args.insert(args.end(), words_.begin(), words_.end());
  return {Outcome::inline_words, newline + 1};
}

RequestParser::Parsed RequestParser::malformed(std::string why) {
  checked_ = 0;
  error_ = std::move(why);
  return {Outcome::malformed};
}

}  // namespace mayfly
