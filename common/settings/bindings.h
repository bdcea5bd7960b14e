// The kinds of value that settings have.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/settings/setting.h"

namespace mayfly::setting {

Binding yes_no(bool& field);
Binding integer(std::int64_t& field, std::int64_t least = 0, std::int64_t most = INT32_MAX);
Binding bytes(std::int64_t& field, std::int64_t least = 0, std::int64_t most = INT64_MAX);
Binding seconds(std::chrono::seconds& field, std::int64_t least = 0);
Binding text(std::string& field);
// A name within a folder, never a path. `error` is the reason given for anything else.
Binding file_name(std::string& field, std::string_view error);
// Up to 16 hosts or IP addresses.
Binding addresses(std::vector<std::string>& field);
// Binds a setting of Redis's for which mayfly supports only `value`.
Binding only(std::string_view value, std::string_view reason);

Binding one_of(std::vector<std::string_view> names, std::function<void(std::size_t)> choose,
               std::function<std::string_view()> chosen);

template <typename Enum>
using Choice = std::pair<std::string_view, Enum>;

template <typename Enum, std::size_t Count>
constexpr std::string_view name_in(const Choice<Enum> (&choices)[Count], Enum value) {
  for (const auto& [name, choice] : choices) {
    if (choice == value) return name;
  }
  return {};
}

// `choices` must be static.
template <typename Enum, std::size_t Count>
Binding one_of(Enum& field, const Choice<Enum> (&choices)[Count]) {
  std::vector<std::string_view> names;
  for (const auto& choice : choices) names.push_back(choice.first);
  return one_of(
      std::move(names), [&](std::size_t i) { field = choices[i].second; },
      [&] { return name_in(choices, field); });
}

struct Unit {
  std::string_view suffix;
  std::int64_t size;
};

// Digits and then one of the units, in any letter case. Nothing if it overflows.
std::optional<std::int64_t> parse_amount(std::string_view text, std::span<const Unit> units);
// Such as 100, 1k (1000) or 4gb (powers of 1024).
std::optional<std::int64_t> parse_bytes(std::string_view text);

std::string joined(Words words, std::string_view separator = " ");

}  // namespace mayfly::setting
