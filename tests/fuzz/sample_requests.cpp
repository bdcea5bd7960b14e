#include "tests/fuzz/sample_requests.h"

#include <algorithm>

#include "commands/basic/syntax.h"

namespace mayfly::fuzz {
namespace {

constexpr std::string_view kValues[] = {"0",
                                        "1",
                                        "1",
                                        "2",
                                        "3",
                                        "-1",
                                        "1000",
                                        "1.5",
                                        "a",
                                        "b",
                                        "(1",
                                        "[a",
                                        "+",
                                        "-inf",
                                        "*",
                                        "u8",
                                        "''",
                                        "9223372036854775807",
                                        "-9223372036854775808"};
constexpr std::string_view kKeys[] = {"string", "number",     "list",   "hash",
                                      "set",    "sorted-set", "stream", "new"};

class Sampler {
 public:
  Sampler(const Command& command, Random& random) : group_{command.group}, random_{random} {}

  void add(const Argument& argument) {
    if (argument.optional && random_.chance(0.6)) return;
    if (!argument.token.empty()) add_word(argument.token);
    if (argument.kind == Argument::Kind::value) {
      add_word(value_for(argument.name));
    } else if (argument.kind == Argument::Kind::one_of) {
      add(pick(argument.parts));
    } else {
      for (const Argument& part : argument.parts) add(part);
    }
  }

  std::string words;

 private:
  template <typename Range>
  auto pick(const Range& range) -> decltype(range[0]) {
    return range[random_.below(std::size(range))];
  }
  void add_word(std::string_view word) { words.append(" ").append(word); }

  std::string value_for(std::string_view name) {
    if (name == "numvertices") return "3 0 0 3 0";  // The syntax gives the last corner.
    if (name.starts_with("num")) return "1";
    if (name == "group" && random_.chance(0.8)) return "1";
    if (name == "id" && random_.chance(0.3)) return ">";
    if (name.find("key") == name.npos && name != "source" && name != "destination") {
      constexpr std::size_t kSmallIntegers = 7;
      return std::string{random_.chance(0.6) ? kValues[random_.below(kSmallIntegers)]
                                             : pick(kValues)};
    }
    if (group_ == "generic" || random_.chance(0.2)) return std::string{pick(kKeys)};
    return (random_.chance(0.5) ? "long-" : "") + std::string{group_};
  }

  std::string_view group_;
  Random& random_;
};

}  // namespace

std::string sample_request(const Command& command, Random& random) {
  std::string name{command.name};
  std::ranges::replace(name, '|', ' ');
  Sampler sampler{command, random};
  for (const Argument& argument : parse_syntax(command.syntax)) sampler.add(argument);
  return name + sampler.words;
}

}  // namespace mayfly::fuzz
