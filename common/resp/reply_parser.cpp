#include "common/resp/reply_parser.h"

#include "common/numbers.h"
#include "common/text.h"

namespace mayfly {
namespace {

using Kind = ReplyValue::Kind;
using Taken = Result<std::optional<ReplyValue>>;

constexpr int kMaxDepth = 128;

Taken incomplete() { return std::optional<ReplyValue>{}; }
Taken whole(ReplyValue value) { return std::optional{std::move(value)}; }

Taken take_value(std::string_view& input, int depth);

Taken take_string(std::string_view& input, Kind kind, std::size_t size) {
  if (input.size() < size + 2) return incomplete();
  auto text = input.substr(0, size);
  input.remove_prefix(size + 2);
  if (kind == Kind::verbatim) text.remove_prefix(std::min(text.size(), sizeof "txt"));
  return whole({.kind = kind, .text = std::string{text}});
}

Taken take_items(std::string_view& input, Kind kind, std::size_t count, int depth) {
  if (depth == kMaxDepth) return Error{"the reply is nested too deeply"};
  ReplyValue value{.kind = kind};
  while (value.items.size() < count) {
    auto item = take_value(input, depth + 1);
    if (!item || !*item) return item;
    value.items.push_back(std::move(**item));
  }
  return whole(std::move(value));
}

Taken take_value(std::string_view& input, int depth) {
  const auto end = input.find("\r\n");
  if (end == input.npos) return incomplete();
  const auto line = input.substr(0, end);
  input.remove_prefix(end + 2);
  if (line.empty()) return Error{"an empty line is not a reply"};
  const std::string text{line.substr(1)};
  switch (line.front()) {
    case '+':
      return whole({Kind::status, text});
    case '-':
      return whole({Kind::error, text});
    case ',':
      return whole({Kind::real, text});
    case '(':
      return whole({Kind::big_number, text});
    case '#':
      return whole({Kind::boolean, text, text == "t" ? 1 : 0});
    case '_':
      return whole({});
    default:
      break;
  }
  const auto number = parse_integer(text);
  if (number && line.front() == ':') return whole({Kind::integer, text, *number});
  if (number == -1) return whole({});
  if (number >= 0) {
    const auto size = static_cast<std::size_t>(*number);
    switch (line.front()) {
      case '$':
        return take_string(input, Kind::bulk, size);
      case '=':
        return take_string(input, Kind::verbatim, size);
      case '!':
        return take_string(input, Kind::error, size);
      case '*':
        return take_items(input, Kind::array, size, depth);
      case '~':
        return take_items(input, Kind::set, size, depth);
      case '>':
        return take_items(input, Kind::push, size, depth);
      case '%':
        return take_items(input, Kind::map, 2 * size, depth);
      default:
        break;
    }
  }
  return Error{"'" + printable(line) + "' is not a RESP reply"};
}

}  // namespace

Result<std::optional<ReplyValue>> take_reply(std::string_view& input) {
  auto rest = input;
  auto taken = take_value(rest, 0);
  if (taken && *taken) input = rest;
  return taken;
}

}  // namespace mayfly
