#include "common/settings/bindings.h"

#include <fmt/core.h>

#include <charconv>

#include "common/numbers.h"
#include "common/text.h"

namespace mayfly::setting {
namespace {

Status check_range(std::int64_t number, std::int64_t least, std::int64_t most) {
  if (number >= least && number <= most) return {};
  return Error{fmt::format("argument must be between {} and {} inclusive", least, most)};
}

Result<std::int64_t> integer_in(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto number = parse_integer(text);
  if (!number) return Error{"argument couldn't be parsed into an integer"};
  if (const Status fits = check_range(*number, least, most); !fits) return fits.error();
  return *number;
}

// Bounds that only say what a machine word holds are left out.
std::string describe(std::string_view kind, std::int64_t least, std::int64_t most) {
  if (most != INT32_MAX && most != INT64_MAX) return fmt::format("{}, {} to {}", kind, least, most);
  return least > 0 ? fmt::format("{}, from {}", kind, least) : std::string{kind};
}

}  // namespace

Binding yes_no(bool& field) {
  return {.set = [&field](Words words) -> Status {
            const bool yes = equals_ignoring_case(words[0], "yes");
            if (!yes && !equals_ignoring_case(words[0], "no")) {
              return Error{"argument must be 'yes' or 'no'"};
            }
            field = yes;
            return {};
          },
          .get = [&field] { return field ? "yes" : "no"; },
          .accepts = "yes, no"};
}

Binding integer(std::int64_t& field, std::int64_t least, std::int64_t most) {
  return {.set = [&field, least, most](Words words) -> Status {
            const auto number = integer_in(words[0], least, most);
            if (!number) return number.error();
            field = *number;
            return {};
          },
          .get = [&field] { return std::to_string(field); },
          .accepts = describe("integer", least, most)};
}

Binding bytes(std::int64_t& field, std::int64_t least, std::int64_t most) {
  return {.set = [&field, least, most](Words words) -> Status {
            const auto number = parse_bytes(words[0]);
            if (!number) return Error{"argument must be a memory value"};
            if (Status fits = check_range(*number, least, most); !fits) return fits;
            field = *number;
            return {};
          },
          .get = [&field] { return std::to_string(field); },
          .accepts = describe("bytes", least, most)};
}

Binding seconds(std::chrono::seconds& field, std::int64_t least) {
  return {.set = [&field, least](Words words) -> Status {
            const auto number = integer_in(words[0], least, INT32_MAX);
            if (!number) return number.error();
            field = std::chrono::seconds{*number};
            return {};
          },
          .get = [&field] { return std::to_string(field.count()); },
          .accepts = describe("seconds", least, INT32_MAX)};
}

Binding text(std::string& field) {
  return {.set =
              [&field](Words words) {
                field = words[0];
                return Status{};
              },
          .get = [&field] { return field; },
          .accepts = "text"};
}

Binding file_name(std::string& field, std::string_view error) {
  return {.set = [&field, error](Words words) -> Status {
            const std::string& name = words[0];
            if (name.empty() || name == "." || name == ".." ||
                name.find_first_of(std::string_view{"/\\\0", 3}) != name.npos) {
              return Error{std::string{error}};
            }
            field = name;
            return {};
          },
          .get = [&field] { return field; },
          .accepts = "a name, not a path"};
}

Binding addresses(std::vector<std::string>& field) {
  return {.set = [&field](Words words) -> Status {
            constexpr std::size_t kMost = 16;
            if (words.size() > kMost) return Error{"Too many bind addresses specified."};
            for (const std::string& word : words) {
              if (quote_word(word) == word) continue;
              return Error{fmt::format("'{}' is not an address", printable(word))};
            }
            field.assign(words.begin(), words.end());
            return {};
          },
          .get = [&field] { return joined(field); },
          .accepts = "addresses",
          .shape = Binding::Shape::words};
}

Binding only(std::string_view value, std::string_view reason) {
  return {.set = [value, reason](Words words) -> Status {
            if (equals_ignoring_case(joined(words), value)) return {};
            return Error{std::string{reason}};
          },
          .get = [value] { return std::string{value}; },
          .accepts = std::string{value},
          .shape = Binding::Shape::phrase};
}

Binding one_of(std::vector<std::string_view> names, std::function<void(std::size_t)> choose,
               std::function<std::string_view()> chosen) {
  const auto list = joined(std::vector<std::string>(names.begin(), names.end()), ", ");
  return {
      .set = [names = std::move(names), choose = std::move(choose), list](Words words) -> Status {
        for (std::size_t i = 0; i < names.size(); ++i) {
          if (!equals_ignoring_case(words[0], names[i])) continue;
          choose(i);
          return {};
        }
        return Error{"argument(s) must be one of the following: " + list};
      },
      .get = [chosen = std::move(chosen)] { return std::string{chosen()}; },
      .accepts = list};
}

std::optional<std::int64_t> parse_amount(std::string_view text, std::span<const Unit> units) {
  std::int64_t amount = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, amount);
  if (parsed.ec != std::errc{} || text.starts_with('-')) return std::nullopt;
  for (const Unit& unit : units) {
    if (!equals_ignoring_case({parsed.ptr, end}, unit.suffix)) continue;
    if (!__builtin_mul_overflow(amount, unit.size, &amount)) return amount;
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  static constexpr Unit kUnits[] = {
      {"", 1},          {"b", 1},        {"k", 1000},          {"kb", 1 << 10},
      {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30}};
  return parse_amount(text, kUnits);
}

std::string joined(Words words, std::string_view separator) {
  std::string result;
  for (const std::string& word : words) {
    if (&word != words.data()) result += separator;
    result += word;
  }
  return result;
}

}  // namespace mayfly::setting
