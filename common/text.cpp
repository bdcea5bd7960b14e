#include "common/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace mayfly {
namespace {

bool is_visible(char byte) { return byte > ' ' && byte <= '~'; }
bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

void append_printable(std::string& out, char byte) {
  if (is_visible(byte) || byte == ' ') {
    out += byte;
  } else {
    out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
}

// Takes what follows a backslash, which must be something, off the front of `rest`.
char take_escape(std::string_view& rest) {
  unsigned char byte = 0;
  if (rest.size() >= 3 && rest[0] == 'x' &&
      std::from_chars(rest.data() + 1, rest.data() + 3, byte, 16).ptr == rest.data() + 3) {
    rest.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const auto known = std::string_view{"nrtba"}.find(letter);
  return known == std::string_view::npos ? letter : "\n\r\t\b\a"[known];
}

// Takes quoted text and its closing quote, which must end the word, off the front of `rest`.
bool take_quoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    const char byte = rest.front();
    rest.remove_prefix(1);
    if (byte == quote) return rest.empty() || is_space(rest.front());
    const bool escapes = byte == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote);
    word += escapes ? take_escape(rest) : byte;
  }
  return false;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result) letter = to_lower(letter);
  return result;
}

std::string upper_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - ('a' - 'A'));
  }
  return result;
}

bool is_plain_word(std::string_view text) { return std::ranges::all_of(text, is_visible); }

std::string printable(std::string_view text, std::size_t limit) {
  std::string result;
  for (const char byte : text.substr(0, limit)) append_printable(result, byte);
  if (text.size() > limit) result += "...";
  return result;
}

std::optional<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !is_space(line.front())) {
      const char byte = line.front();
      line.remove_prefix(1);
      if (byte != '"' && byte != '\'') {
        word += byte;
      } else if (!take_quoted(line, byte, word)) {
        return std::nullopt;
      }
    }
  }
}

std::string quote_word(std::string_view word) {
  if (!word.empty() && is_plain_word(word) && word.find_first_of("\"'\\#") == word.npos) {
    return std::string{word};
  }
  std::string result = "\"";
  for (const char byte : word) {
    if (byte == '"' || byte == '\\') result += '\\';
    append_printable(result, byte);
  }
  return result + '"';
}

std::string human_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.2f}{}", amount, *unit);
}

}  // namespace mayfly
