// Byte strings as words: ASCII letter case, splitting, and showing them to people safely.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly {

constexpr char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

constexpr bool equals_ignoring_case(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (to_lower(left[i]) != to_lower(right[i])) return false;
  }
  return true;
}

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// Whether the text is all visible ASCII, with no space.
bool is_plain_word(std::string_view text);

// At most `limit` bytes of the text, with all but visible ASCII and spaces escaped as \xNN.
std::string printable(std::string_view text, std::size_t limit = 128);

// Splits a line as redis.conf and inline commands are split: at white space, with "double quotes"
// that take backslash escapes and 'single quotes' that do not. Nothing if the quotes do not pair.
std::optional<std::vector<std::string>> split_words(std::string_view line);

// The word as `split_words` would read it back.
std::string quote_word(std::string_view word);

// Formats a size for people, such as 512B or 1.50M.
std::string human_bytes(std::size_t bytes);

}  // namespace mayfly
