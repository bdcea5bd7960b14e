#include "server/http/exposition.h"

#include <fmt/core.h>

namespace mayfly {
namespace {

void append_escaped(std::string& out, std::string_view value) {
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') out += '\\';
    out += letter == '\n' ? 'n' : letter;
  }
}

}  // namespace

void Exposition::add(const Family& family, double value, Labels labels, std::string_view suffix) {
  constexpr std::string_view kTypes[] = {"gauge", "counter", "histogram"};
  std::string& out = families_[std::string{family.name}];
  if (out.empty()) {
    out = fmt::format("# HELP mayfly_{0} {1}\n# TYPE mayfly_{0} {2}\n", family.name, family.help,
                      kTypes[static_cast<int>(family.type)]);
  }
  out += fmt::format("mayfly_{}{}", family.name, suffix);
  char separator = '{';
  for (const auto& [label, text] : labels) {
    out += fmt::format("{}{}=\"", std::exchange(separator, ','), label);
    append_escaped(out, text);
    out += '"';
  }
  out += fmt::format("{} {}\n", labels.size() == 0 ? "" : "}", value);
}

std::string Exposition::text() const {
  std::string text;
  for (const auto& [name, samples] : families_) text += samples;
  return text;
}

}  // namespace mayfly
