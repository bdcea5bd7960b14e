#include "common/glob.h"

#include <algorithm>

namespace mayfly {
namespace {

// Takes a class, which follows its opening bracket, off the front of `pattern`. A class that is
// never closed runs to the end.
bool take_class(std::string_view& pattern, char byte) {
  const bool negated = pattern.starts_with('^');
  if (negated) pattern.remove_prefix(1);
  bool found = false;
  while (!pattern.empty() && pattern.front() != ']') {
    std::size_t length = 1;
    if (pattern.size() >= 2 && pattern[0] == '\\') {
      found |= pattern[1] == byte;
      length = 2;
    } else if (pattern.size() >= 3 && pattern[1] == '-') {
      found |= std::min(pattern[0], pattern[2]) <= byte && byte <= std::max(pattern[0], pattern[2]);
      length = 3;
    } else {
      found |= pattern[0] == byte;
    }
    pattern.remove_prefix(length);
  }
  if (!pattern.empty()) pattern.remove_prefix(1);
  return found != negated;
}

// Takes an item that stands for one byte off the front of `pattern`, and says whether it matches.
bool take_item(std::string_view& pattern, char byte) {
  char first = pattern.front();
  pattern.remove_prefix(1);
  if (first == '?') return true;
  if (first == '[') return take_class(pattern, byte);
  if (first == '\\' && !pattern.empty()) {
    first = pattern.front();
    pattern.remove_prefix(1);
  }
  return first == byte;
}

}  // namespace

// Only the latest star is ever retried: whatever an earlier one could absorb, it can too.
bool glob_matches(std::string_view pattern, std::string_view text) {
  bool starred = false;
  std::string_view after_star;
  std::string_view retry_text;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      starred = true;
      after_star = pattern;
      retry_text = text;
    } else if (!pattern.empty() && take_item(pattern, text.front())) {
      text.remove_prefix(1);
    } else if (starred) {
      retry_text.remove_prefix(1);
      pattern = after_star;
      text = retry_text;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace mayfly
