// A row's `syntax` as the tree of arguments that COMMAND DOCS gives, and redis-cli makes hints of.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace mayfly {

struct Argument {
  enum class Kind : std::uint8_t { value, token, one_of, block };

  Kind kind = Kind::value;
  std::string_view name;
  std::string_view token;  // The literal word that it is, or that comes before it.
  std::vector<Argument> parts;
  bool optional = false;
  bool multiple = false;
  bool repeats_token = false;

  bool operator==(const Argument&) const = default;
};

// Words in capitals are literal, [these] are optional, <these> are grouped, and "..." repeats what
// its brackets hold. A bar divides all that its brackets hold or, outside any, joins two words.
std::vector<Argument> parse_syntax(std::string_view syntax);

}  // namespace mayfly
