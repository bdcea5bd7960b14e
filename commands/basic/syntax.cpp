#include "commands/basic/syntax.h"

#include <algorithm>
#include <utility>

#include "common/text.h"

namespace mayfly {
namespace {

using Kind = Argument::Kind;
using Sequence = std::vector<Argument>;

constexpr std::string_view kEllipsis = "...";

bool is_plain(const Argument& argument) { return !argument.optional && !argument.multiple; }

// One argument for the whole sequence. A leading literal becomes its token.
Argument joined(Sequence sequence) {
  std::string_view token;
  if (sequence.size() > 1 && sequence[0].kind == Kind::token && is_plain(sequence[0]) &&
      !sequence[1].optional && sequence[1].token.empty()) {
    token = sequence[0].token;
    sequence.erase(sequence.begin());
  }
  Argument whole{.kind = Kind::block, .name = sequence.empty() ? "" : sequence[0].name};
  if (sequence.size() == 1) {
    whole = std::move(sequence[0]);
  } else {
    whole.parts = std::move(sequence);
  }
  if (!token.empty()) whole.token = token;
  return whole;
}

Argument one_of(Sequence alternatives) {
  return {.kind = Kind::one_of, .name = alternatives[0].name, .parts = std::move(alternatives)};
}

Argument repeated(Argument argument) {
  argument.multiple = true;
  argument.repeats_token = !argument.token.empty() && argument.kind != Kind::token;
  return argument;
}

class Parser {
 public:
  explicit Parser(std::string_view syntax) : rest_{syntax} {}

  Sequence whole() {
    Sequence sequence;
    while (!at_end()) {
      if (!sequence.empty() && take(kEllipsis)) {
        sequence.back() = repeated(std::move(sequence.back()));
      } else if (!sequence.empty() && take("|")) {
        if (sequence.back().kind != Kind::one_of) sequence.back() = one_of({sequence.back()});
        add_item(sequence.back().parts);
      } else {
        add_item(sequence);
      }
    }
    return sequence;
  }

 private:
  bool at_end() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty();
  }

  bool take(std::string_view symbol) {
    if (at_end() || !rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void add_item(Sequence& sequence) {
    if (take("[")) return add_group(sequence, "]");
    if (take("<")) return add_group(sequence, ">");
    if (take("(")) return add_group(sequence, ")");
    const auto end = std::min(rest_.find_first_of(" []<>()|", 1), rest_.find(kEllipsis, 1));
    const auto word = rest_.substr(0, end);
    rest_.remove_prefix(word.size());
    const bool literal = word == upper_case(word);
    sequence.push_back(
        {.kind = literal ? Kind::token : Kind::value, .name = word, .token = literal ? word : ""});
  }

  void add_group(Sequence& outer, std::string_view closer) {
    Sequence alternatives;
    Sequence inner;
    bool repeats = false;
    while (!at_end() && !take(closer)) {
      if (take(kEllipsis)) {
        repeats = true;
      } else if (take("|")) {
        alternatives.push_back(joined(std::exchange(inner, {})));
      } else {
        add_item(inner);
      }
    }
    // "key value [key value ...]" is one argument, which is required and may be repeated.
    const bool continues = repeats && alternatives.empty() && inner.size() <= outer.size() &&
                           std::equal(inner.rbegin(), inner.rend(), outer.rbegin());
    if (continues) outer.resize(outer.size() - inner.size());
    alternatives.push_back(joined(std::move(inner)));
    Argument group =
        alternatives.size() == 1 ? std::move(alternatives[0]) : one_of(std::move(alternatives));
    group.optional |= closer == "]" && !continues;
    outer.push_back(repeats ? repeated(std::move(group)) : std::move(group));
  }

  std::string_view rest_;
};

}  // namespace

std::vector<Argument> parse_syntax(std::string_view syntax) { return Parser{syntax}.whole(); }

}  // namespace mayfly
