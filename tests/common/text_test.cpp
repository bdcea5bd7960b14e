// Globs, words, numbers, addresses and deadlines.
#include "common/text.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "common/address.h"
#include "common/deadline.h"
#include "common/glob.h"
#include "common/numbers.h"
#include "common/random.h"

namespace mayfly {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::Optional;

std::string random_text(Random& random, std::string_view alphabet, std::size_t longest) {
  std::string text(random.below(longest + 1), ' ');
  for (char& letter : text) letter = alphabet[random.below(alphabet.size())];
  return text;
}

bool matches_by_trying_everything(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == '*' && matches_by_trying_everything(pattern.substr(1), text)) return true;
  if (text.empty()) return false;
  if (pattern[0] == '*') return matches_by_trying_everything(pattern, text.substr(1));
  return (pattern[0] == '?' || pattern[0] == text[0]) &&
         matches_by_trying_everything(pattern.substr(1), text.substr(1));
}

TEST(Glob, AgreesWithAnExhaustiveSearch) {
  Random random{1};
  for (int round = 0; round < 20'000; ++round) {
    const auto pattern = random_text(random, "ab*?", 7);
    const auto text = random_text(random, "ab", 8);
    ASSERT_EQ(glob_matches(pattern, text), matches_by_trying_everything(pattern, text))
        << pattern << " on " << text;
  }
}

TEST(Glob, HasClassesAndEscapes) {
  for (const auto* pattern : {"[abc]", "[a-c]", "[c-a]", "[^x]", "\\b", "[\\b]", "[ab"}) {
    EXPECT_TRUE(glob_matches(pattern, "b")) << pattern;
  }
  for (const auto* pattern : {"[^b]", "[]", "[", "B", "\\*", "\\?", "b\\", "[c-z]"}) {
    EXPECT_FALSE(glob_matches(pattern, "b")) << pattern;
  }
  EXPECT_TRUE(glob_matches("a\\", "a\\"));
  EXPECT_TRUE(glob_matches("a?\xff"s, "a\0\xff"s));
}

// With backtracking or recursion these would never end, or would overflow the stack.
TEST(Glob, SurvivesPatternsOfManyStars) {
  std::string pattern;
  for (int i = 0; i < 200; ++i) pattern += "a*";
  EXPECT_FALSE(glob_matches(pattern + "b", std::string(5000, 'a')));
  EXPECT_TRUE(glob_matches(std::string(1'000'000, '*') + "a", "ba"));
}

TEST(Words, AreSplitAtSpacesOutsideQuotes) {
  EXPECT_THAT(split_words(" a\t\"b c\" 'd\\'\\n' \"\\x41\\n\" \"\" \r\n"),
              Optional(ElementsAre("a", "b c", "d'\\n", "A\n", "")));
  for (const auto* line : {"\"a", "'a", "\"a\"b", "\"a\\"})
    EXPECT_EQ(split_words(line), std::nullopt) << line;
}

TEST(Words, ReadBackAsTheyWereQuoted) {
  Random random{2};
  for (int round = 0; round < 2000; ++round) {
    const auto word = random_text(random, "ax4 \"'\\#\n\0\xff"s, 6);
    ASSERT_THAT(split_words(quote_word(word)), Optional(ElementsAre(word)));
  }
}

TEST(Text, IsMadeSafeToShow) {
  EXPECT_EQ(printable("a b\r\n\x1b\xff"), "a b\\x0d\\x0a\\x1b\\xff");
  EXPECT_EQ(printable("abcdef", 3), "abc...");
}

TEST(Text, GivesBytesInTheLargestUnitThatTheyFill) {
  EXPECT_EQ(human_bytes(1023), "1023B");
  EXPECT_EQ(human_bytes(3 << 19), "1.50M");
  EXPECT_EQ(human_bytes(SIZE_MAX), "16.00E");
}

TEST(Text, IgnoresTheCaseOfLettersOnly) {
  EXPECT_TRUE(equals_ignoring_case("GeT", "gEt"));
  EXPECT_FALSE(equals_ignoring_case("[", "{"));
}

TEST(Numbers, AnIntegerHasOneSpelling) {
  for (const std::int64_t number : {INT64_MIN, std::int64_t{-1}, std::int64_t{0}, INT64_MAX}) {
    EXPECT_EQ(parse_integer(NumberText{number}), number);
  }
  for (const auto* text :
       {"", "-", "+1", "01", "-0", "-01", " 1", "1 ", "1.0", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Numbers, ADoubleIsNeverNanOrOutOfRange) {
  EXPECT_EQ(parse_double("+1.5e2"), 150.0);
  EXPECT_EQ(parse_double("-inf"), -HUGE_VAL);
  EXPECT_EQ(parse_double("0e999"), 0.0);
  for (const auto* text : {"", "nan", "1e999", "1e-999", " 1", "1x", "+-1"}) {
    EXPECT_EQ(parse_double(text), std::nullopt) << text;
  }
}

TEST(Numbers, ADoubleReadsBackExactly) {
  EXPECT_EQ(NumberText{0.1}.view(), "0.1");
  EXPECT_EQ(NumberText{1e15}.view(), "1000000000000000");
  Random random{3};
  for (int round = 0; round < 5000; ++round) {
    const auto number = std::bit_cast<double>(random());
    if (std::isnan(number)) continue;
    ASSERT_EQ(parse_double(NumberText{number}), number);
  }
}

TEST(Address, IsAHostAndAPort) {
  for (const auto* text : {"cache:6379", "[::1]:1"}) {
    const auto address = Address::parse(text);
    ASSERT_TRUE(address);
    EXPECT_EQ(address->text(), text);
  }
  for (const auto* text : {"cache", ":1", "a:0", "a:65536", "a b:1"})
    EXPECT_FALSE(Address::parse(text)) << text;
}

TEST(Deadline, IsDueOnlyAfterItsMillisecond) {
  const UnixTime now{1000ms};
  EXPECT_FALSE(Deadline::at(now).is_due(now));
  EXPECT_TRUE(Deadline::at(now).is_due(now + 1ms));
  EXPECT_FALSE(Deadline{}.is_due(UnixTime::max()));
}

TEST(Deadline, NeverOverflowsOrTurnsIntoNone) {
  const UnixTime now{1000ms};
  EXPECT_EQ(Deadline::after(now, -2, 1s), Deadline::at_ms(-1000));
  EXPECT_EQ(Deadline::after(now, INT64_MAX / 1000 + 1, 1s), std::nullopt);
  EXPECT_EQ(Deadline::after(now, INT64_MIN / 1000 - 1, 1s), std::nullopt);
  EXPECT_EQ(Deadline::after(now, INT64_MAX - 999, 1ms), std::nullopt);
  EXPECT_LT(Deadline::at_ms(INT64_MAX), Deadline{});
}

}  // namespace
}  // namespace mayfly
