#include "commands/scripting/lua/matcher.h"

#include <algorithm>
#include <cctype>

#include "commands/scripting/lua/interpreter.h"
#include "commands/scripting/lua/stack.h"

namespace mayfly::lua {
namespace {

constexpr int kDeepest = 1000;
constexpr std::size_t kStepsPerPoll = 10'000;

// Nothing if the letter names no class.
std::optional<bool> in_named_class(int letter, unsigned char byte) {
  switch (letter) {
    case 'a':
      return std::isalpha(byte) != 0;
    case 'c':
      return std::iscntrl(byte) != 0;
    case 'd':
      return std::isdigit(byte) != 0;
    case 'l':
      return std::islower(byte) != 0;
    case 'p':
      return std::ispunct(byte) != 0;
    case 's':
      return std::isspace(byte) != 0;
    case 'u':
      return std::isupper(byte) != 0;
    case 'w':
      return std::isalnum(byte) != 0;
    case 'x':
      return std::isxdigit(byte) != 0;
    case 'z':
      return byte == 0;
    default:
      return std::nullopt;
  }
}

// `symbol` follows a %. A capital means the opposite class, and what names none means itself.
bool in_class(unsigned char symbol, unsigned char byte) {
  const int letter = std::tolower(symbol);
  const auto member = in_named_class(letter, byte);
  return member ? *member == (letter == symbol) : symbol == byte;
}

// `set` has its brackets.
bool in_set(std::string_view set, unsigned char byte) {
  const auto symbol = [set](std::size_t i) { return static_cast<unsigned char>(set[i]); };
  const bool negated = set[1] == '^';
  const std::size_t end = set.size() - 1;
  bool found = false;
  for (std::size_t i = negated ? 2 : 1; i < end && !found; ++i) {
    if (set[i] == '%') {
      found = in_class(symbol(++i), byte);
    } else if (i + 2 < end && set[i + 1] == '-') {
      found = symbol(i) <= byte && byte <= symbol(i + 2);
      i += 2;
    } else {
      found = symbol(i) == byte;
    }
  }
  return found != negated;
}

// Gives a zero past the end. No pattern contains one.
char peek(std::string_view text, std::size_t at) { return at < text.size() ? text[at] : '\0'; }

}  // namespace

Matcher::Matcher(lua_State* lua, std::string_view subject, std::string_view pattern)
    : lua_{lua}, subject_{subject}, pattern_{pattern.substr(0, pattern.find('\0'))} {}

std::optional<std::string_view> Matcher::match_at(std::size_t start) {
  spend(1);
  count_ = 0;
  const End end = match(start, pattern_, 0);
  if (!end) return std::nullopt;
  return matched_ = subject_.substr(start, *end - start);
}

void Matcher::push_capture(int index) const {
  if (index == 0 && count_ == 0) return push(lua_, matched_);
  if (index >= count_) luaL_error(lua_, "invalid capture index");
  const auto& [start, end, is_position] = captures_[static_cast<std::size_t>(index)];
  if (is_position) return lua_pushinteger(lua_, static_cast<lua_Integer>(start + 1));
  if (end) return push(lua_, subject_.substr(start, *end - start));
  luaL_error(lua_, "unfinished capture");
}

int Matcher::push_captures() const {
  const int count = std::max(count_, 1);
  luaL_checkstack(lua_, count, "too many captures");
  for (int i = 0; i < count; ++i) push_capture(i);
  return count;
}

// It recurses only where it may have to come back and try something else.
Matcher::End Matcher::match(std::size_t at, std::string_view rest, int depth) {
  if (++depth > kDeepest) luaL_error(lua_, "pattern too complex");
  while (!rest.empty()) {
    spend(1);
    if (rest[0] == '(') return open_capture(at, rest.substr(1), depth);
    if (rest[0] == ')') return close_capture(at, rest.substr(1), depth);
    if (rest == "$") return at == subject_.size() ? End{at} : std::nullopt;

    const char escaped = rest[0] == '%' ? peek(rest, 1) : '\0';
    if (escaped == 'b' || escaped == 'f' || (escaped >= '0' && escaped <= '9')) {
      const End end = escaped == 'b'   ? balanced(at, rest)
                      : escaped == 'f' ? frontier(at, rest)
                                       : back_reference(at, rest);
      if (!end) return std::nullopt;
      at = *end;
      continue;
    }

    const auto item = take_item(rest);
    const char repetition = peek(rest, 0);
    if (repetition == '*') return longest(at, item, rest.substr(1), depth);
    if (repetition == '-') return shortest(at, item, rest.substr(1), depth);
    const bool accepted = accepts(item, at);
    if (repetition == '?') {
      rest.remove_prefix(1);
      if (const End end = accepted ? match(at + 1, rest, depth) : std::nullopt) return end;
      continue;
    }
    if (!accepted) return std::nullopt;
    ++at;
    if (repetition == '+') return longest(at, item, rest.substr(1), depth);
  }
  return at;
}

Matcher::End Matcher::open_capture(std::size_t at, std::string_view rest, int depth) {
  if (count_ == std::ssize(captures_)) luaL_error(lua_, "too many captures");
  const bool is_position = rest.starts_with(')');
  captures_[static_cast<std::size_t>(count_++)] = {at, std::nullopt, is_position};
  const End end = match(at, rest.substr(is_position ? 1 : 0), depth);
  if (!end) --count_;
  return end;
}

Matcher::End Matcher::close_capture(std::size_t at, std::string_view rest, int depth) {
  const auto innermost = std::find_if(captures_.rend() - count_, captures_.rend(),
                                      [](auto& one) { return !one.end && !one.is_position; });
  if (innermost == captures_.rend()) luaL_error(lua_, "invalid pattern capture");
  innermost->end = at;
  const End end = match(at, rest, depth);
  if (!end) innermost->end.reset();
  return end;
}

Matcher::End Matcher::longest(std::size_t at, std::string_view item, std::string_view rest,
                              int depth) {
  std::size_t reached = at;
  while (accepts(item, reached)) ++reached;
  for (;; --reached) {
    if (const End end = match(reached, rest, depth); end || reached == at) return end;
  }
}

Matcher::End Matcher::shortest(std::size_t at, std::string_view item, std::string_view rest,
                               int depth) {
  for (;; ++at) {
    if (const End end = match(at, rest, depth); end || !accepts(item, at)) return end;
  }
}

Matcher::End Matcher::balanced(std::size_t at, std::string_view& rest) {
  if (rest.size() < 4) luaL_error(lua_, "unbalanced pattern");
  const char opener = rest[2];
  const char closer = rest[3];
  rest.remove_prefix(4);
  if (peek(subject_, at) != opener) return std::nullopt;
  for (std::size_t open = 1; ++at < subject_.size(); spend(1)) {
    if (subject_[at] == closer) {
      if (--open == 0) return at + 1;
    } else if (subject_[at] == opener) {
      ++open;
    }
  }
  return std::nullopt;
}

// The subject counts as having a zero before and after it.
Matcher::End Matcher::frontier(std::size_t at, std::string_view& rest) {
  rest.remove_prefix(2);
  if (!rest.starts_with('[')) luaL_error(lua_, "missing '[' after '%%f' in pattern");
  const auto set = take_item(rest);
  const auto holds = [set](char byte) { return in_set(set, static_cast<unsigned char>(byte)); };
  const bool enters = !holds(at == 0 ? '\0' : subject_[at - 1]) && holds(peek(subject_, at));
  return enters ? End{at} : std::nullopt;
}

Matcher::End Matcher::back_reference(std::size_t at, std::string_view& rest) {
  const int index = rest[1] - '1';
  rest.remove_prefix(2);
  if (index >= 0 && index < count_) {
    const auto& [start, end, is_position] = captures_[static_cast<std::size_t>(index)];
    if (is_position) return std::nullopt;
    if (end) {
      const auto text = subject_.substr(start, *end - start);
      spend(text.size() / 16);
      return subject_.substr(at).starts_with(text) ? End{at + text.size()} : std::nullopt;
    }
  }
  luaL_error(lua_, "invalid capture index");
  return std::nullopt;
}

std::string_view Matcher::take_item(std::string_view& rest) {
  std::size_t last = 0;
  if (rest[0] == '%') {
    if (++last == rest.size()) luaL_error(lua_, "malformed pattern (ends with '%%')");
  } else if (rest[0] == '[') {
    // Even a ] is a member, if it comes first.
    const std::size_t first = peek(rest, 1) == '^' ? 2 : 1;
    for (last = first; last == first || peek(rest, last) != ']';) {
      if (last >= rest.size()) luaL_error(lua_, "malformed pattern (missing ']')");
      last += rest[last] == '%' ? 2 : 1;
    }
    spend(last);
  }
  const auto item = rest.substr(0, last + 1);
  rest.remove_prefix(item.size());
  return item;
}

bool Matcher::accepts(std::string_view item, std::size_t at) {
  spend(item.size());
  if (at == subject_.size()) return false;
  const auto byte = static_cast<unsigned char>(subject_[at]);
  if (item[0] == '[') return in_set(item, byte);
  if (item[0] == '%') return in_class(static_cast<unsigned char>(item[1]), byte);
  return item[0] == '.' || item[0] == subject_[at];
}

void Matcher::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ < kStepsPerPoll) return;
  steps_ = 0;
  Interpreter::poll(lua_);
}

}  // namespace mayfly::lua
