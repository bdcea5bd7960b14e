#include "tests/support/replies.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ostream>

#include "common/text.h"

namespace mayfly {
namespace {

using Kind = ReplyValue::Kind;

class Condition {
 public:
  using is_gtest_matcher = void;  // NOLINT(readability-identifier-naming)

  Condition(std::string description, std::function<bool(const ReplyValue&)> holds)
      : description_{std::move(description)}, holds_{std::move(holds)} {}

  // NOLINTBEGIN(readability-identifier-naming): GoogleMock's interface.
  bool MatchAndExplain(const ReplyValue& reply, std::ostream* /*why*/) const {
    return holds_(reply);
  }
  void DescribeTo(std::ostream* out) const { *out << "is " << description_; }
  void DescribeNegationTo(std::ostream* out) const { *out << "is not " << description_; }
  // NOLINTEND(readability-identifier-naming)

 private:
  std::string description_;
  std::function<bool(const ReplyValue&)> holds_;
};

bool is_aggregate(const ReplyValue& reply) { return reply.kind >= Kind::array; }

ReplyMatcher has_text(Kind kind, std::string text) {
  const ReplyValue expected{.kind = kind, .text = std::move(text)};
  return Condition{text_of(expected), [expected](const auto& reply) { return reply == expected; }};
}

}  // namespace

std::string text_of(const ReplyValue& reply) {
  constexpr std::size_t kLongest = 400;
  if (is_aggregate(reply)) {
    std::vector<std::string> items;
    for (const ReplyValue& item : reply.items) items.push_back(text_of(item));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  const std::string text = printable(reply.text, kLongest);
  if (reply.kind == Kind::null) return "null";
  if (reply.kind == Kind::status) return "+" + text;
  if (reply.kind == Kind::error) return "-" + text;
  return reply.kind == Kind::bulk || reply.kind == Kind::verbatim ? '"' + text + '"' : text;
}

std::vector<std::string> strings_of(const ReplyValue& reply) {
  std::vector<std::string> texts;
  for (const ReplyValue& item : reply.items) texts.push_back(item.text);
  return texts;
}

void PrintTo(const ReplyValue& reply, std::ostream* out) { *out << text_of(reply); }

ReplyMatcher IsNull() {
  return Condition{"null", [](const auto& reply) { return reply.kind == Kind::null; }};
}

ReplyMatcher IsOk() { return IsStatus("OK"); }
ReplyMatcher IsStatus(std::string text) { return has_text(Kind::status, std::move(text)); }
ReplyMatcher IsBulk(std::string text) { return has_text(Kind::bulk, std::move(text)); }
ReplyMatcher IsInteger(std::int64_t value) { return IsBetween(value, value); }

ReplyMatcher IsError(std::string start) {
  return Condition{"-" + start + "...", [start](const auto& reply) {
                     return reply.is_error() && reply.text.starts_with(start);
                   }};
}

ReplyMatcher IsBetween(std::int64_t least, std::int64_t most) {
  return Condition{least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most),
                   [least, most](const auto& reply) {
                     return reply.kind == Kind::integer && reply.integer >= least &&
                            reply.integer <= most;
                   }};
}

ReplyMatcher IsArray(std::vector<ReplyMatcher> items) {
  std::vector<std::string> descriptions;
  for (const auto& item : items)
    descriptions.push_back(testing::DescribeMatcher<const ReplyValue&>(item));
  return Condition{fmt::format("[{}]", fmt::join(descriptions, ", ")), [items](const auto& reply) {
                     return is_aggregate(reply) &&
                            std::ranges::equal(items, reply.items, &ReplyMatcher::Matches);
                   }};
}

ReplyMatcher IsStrings(std::vector<std::string> items) {
  return Condition{fmt::format("[{}]", fmt::join(items, ", ")), [items](const auto& reply) {
                     return is_aggregate(reply) && strings_of(reply) == items;
                   }};
}

ReplyMatcher IsStringsInAnyOrder(std::vector<std::string> items) {
  return Condition{
      fmt::format("[{}] in any order", fmt::join(items, ", ")), [items](const auto& reply) {
        return is_aggregate(reply) && std::ranges::is_permutation(strings_of(reply), items);
      }};
}

}  // namespace mayfly
