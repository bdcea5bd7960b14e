#include "ctl/drill/compose_variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>

#include "common/settings/directives.h"
#include "common/text.h"

namespace mayfly::ctl::drill {
namespace {

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// What stands between the quote that opens `text` and its match.
std::string unquoted(std::string_view text) {
  const char quote = text.front();
  std::string value;
  for (std::size_t i = 1; i < text.size() && text[i] != quote; ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (text[i] == '\\' && (next == quote || (next == '\\' && quote == '"'))) ++i;
    value += text[i];
  }
  return value;
}

}  // namespace

Result<ComposeVariables> ComposeVariables::read(const std::string& file) {
  std::error_code ignored;
  // A folder of that name is usually Python's virtual environment.
  if (!std::filesystem::is_regular_file(file, ignored)) return ComposeVariables{};
  const auto text = read_config_file(file);
  if (!text) return text.error();
  auto variables = parse(*text);
  if (!variables) return Error{file + ", " + variables.error().message};
  return variables;
}

Result<ComposeVariables> ComposeVariables::parse(std::string_view text) {
  const auto lines = split_lines(text);
  if (!lines) return lines.error();
  ComposeVariables variables;
  for (std::size_t number = 0; const ConfigLine& line : *lines) {
    ++number;
    constexpr std::string_view kExport = "export ";
    std::string_view content = without_blanks(line.content);
    if (content.starts_with(kExport)) content.remove_prefix(kExport.size());
    const std::size_t equals = content.find('=');
    if (equals == content.npos) continue;
    auto value = variables.parse_value(without_blanks(content.substr(equals + 1)));
    if (!value) return Error{fmt::format("line {}: {}", number, value.error().message)};
    variables.in_file_[std::string{without_blanks(content.substr(0, equals))}] = std::move(*value);
  }
  return variables;
}

std::string ComposeVariables::value_of(const std::string& name) const {
  if (const char* value = std::getenv(name.c_str())) return value;
  const auto found = in_file_.find(name);
  return found != in_file_.end() ? found->second : "";
}

std::string ComposeVariables::project() const {
  std::string name = value_of("COMPOSE_PROJECT_NAME");
  std::error_code ignored;
  if (name.empty()) name = std::filesystem::current_path(ignored).filename().string();
  name = lower_case(name);
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; });
  return name;
}

Result<std::string> ComposeVariables::parse_value(std::string_view text) {
  if (text.starts_with('\'')) return unquoted(text);
  if (text.starts_with('"')) return interpolated(unquoted(text));
  return interpolated(without_blanks(text.substr(0, text.find(" #"))));
}

Result<std::string> ComposeVariables::interpolated(std::string_view text) {
  std::string result;
  for (;;) {
    const std::size_t open = text.find("${");
    const std::size_t close = text.find('}', open);
    if (close == text.npos) return result.append(text);
    const std::string_view reference = text.substr(open + 2, close - open - 2);
    const std::size_t fallback = reference.find(":-");
    std::string value = value_of(std::string{reference.substr(0, fallback)});
    if (value.empty() && fallback != text.npos) value = reference.substr(fallback + 2);
    expanded_bytes_ += value.size();
    if (expanded_bytes_ > kMostExpandedBytes) {
      return Error{"its references to variables stand for more than 1 MB in all"};
    }
    result.append(text.substr(0, open)).append(value);
    text.remove_prefix(close + 1);
  }
}

}  // namespace mayfly::ctl::drill
