// Matchers for replies, and replies as text.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "common/resp/reply_parser.h"

namespace mayfly {

// Such as [+OK, 12, "text", null, -ERR why].
std::string text_of(const ReplyValue& reply);
// The texts of an aggregate's items.
std::vector<std::string> strings_of(const ReplyValue& reply);
// GoogleTest finds it by this name.
void PrintTo(const ReplyValue& reply, std::ostream* out);  // NOLINT(readability-identifier-naming)

using ReplyMatcher = testing::Matcher<const ReplyValue&>;

// NOLINTBEGIN(readability-identifier-naming): named like GoogleMock's own.
ReplyMatcher IsNull();
ReplyMatcher IsOk();
ReplyMatcher IsStatus(std::string text);
ReplyMatcher IsError(std::string start = "");
ReplyMatcher IsInteger(std::int64_t value);
ReplyMatcher IsBetween(std::int64_t least, std::int64_t most);
ReplyMatcher IsBulk(std::string text);
// Each takes any aggregate.
ReplyMatcher IsArray(std::vector<ReplyMatcher> items);
ReplyMatcher IsStrings(std::vector<std::string> items);
ReplyMatcher IsStringsInAnyOrder(std::vector<std::string> items);
// NOLINTEND(readability-identifier-naming)

}  // namespace mayfly
