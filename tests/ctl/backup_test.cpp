// How mayflyctl chooses, compares and counts the keys of a backup.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ctl/backup/census.h"
#include "ctl/backup/comparison.h"
#include "ctl/backup/filters.h"
#include "ctl/backup/moment.h"

namespace mayfly::ctl {
namespace {

using testing::ElementsAre;

constexpr UnixTime kNow{1'800'000'000s};  // 2027-01-15T08:00:00Z

void put(RecordSink& sink, const RecordHeader& header, const std::vector<Element>& elements) {
  sink.begin(header);
  for (const Element& element : elements) sink.add(element);
  ASSERT_TRUE(sink.end());
}

TEST(Moment, IsReadInEachForm) {
  for (const char* text : {"2027-01-15T07:58:30Z", "2027-01-15 08:58:30+01:00", "1799999910",
                           "2027-01-15t07:58:30.000z", "1799999910000", "90s ago", "1M 30S AGO"}) {
    const auto moment = parse_moment(text, kNow);
    ASSERT_TRUE(moment) << text;
    EXPECT_EQ(unix_ms(*moment), unix_ms(kNow - 90s)) << text;
  }
  for (const char* text :
       {"", "5m", "-5m ago", "inf ago", "1e30", "2027-02-30T00:00Z", "2027-01-15"}) {
    EXPECT_FALSE(parse_moment(text, kNow)) << text;
  }
}

TEST(Selection, DropsWhatIsDueAndShiftsTheRest) {
  std::vector<KeyFacts> seen;
  KeyMeter meter{[&](const KeyFacts& facts) { seen.push_back(facts); }};
  Selection selection{{"k*", kNow, 1h}, meter};
  const Deadline due = Deadline::at(kNow - 1ms);
  const RecordHeader hash{.key = "k", .type = ValueType::hash, .has_field_deadlines = true};
  put(selection, {.key = "other"}, {});
  put(selection, {.key = "k", .deadline = due}, {});
  put(selection, hash, {{.name = "f", .deadline = due}});
  put(selection, hash, {{.name = "f", .deadline = due}, {.name = "g"}});
  put(selection, {.key = "k", .deadline = Deadline::at(kNow)}, {});
  put(selection, {.key = "k", .deadline = Deadline::at_ms(INT64_MAX)}, {});
  ASSERT_EQ(seen.size(), 3U);
  EXPECT_EQ(seen[0].elements, 1U);
  EXPECT_EQ(seen[1].deadline, Deadline::at(kNow + 1h));
  EXPECT_EQ(seen[2].deadline, Deadline::at_ms(INT64_MAX));
  EXPECT_EQ(selection.expired(), 2U);
  EXPECT_EQ(selection.unmatched(), 1U);
}

bool differ(ValueType type, const std::vector<Element>& a, const std::vector<Element>& b) {
  bool reported = false;
  Comparison comparison{Comparison::Deadlines::compare,
                        [&](const Difference&) { reported = true; }};
  put(comparison, {.key = "k", .type = type}, a);
  comparison.turn_to_b();
  put(comparison, {.key = "k", .type = type}, b);
  comparison.finish();
  return reported;
}

TEST(Comparison, SeesValuesAndNotHowTheyWereStored) {
  EXPECT_FALSE(differ(ValueType::string, {{"ab"}, {"c"}}, {{"a"}, {"bc"}}));
  EXPECT_TRUE(differ(ValueType::string, {{std::string_view{"\0a", 2}}}, {{"a"}}));
  EXPECT_TRUE(differ(ValueType::list, {{"ab"}, {"c"}}, {{"a"}, {"bc"}}));
  EXPECT_TRUE(differ(ValueType::list, {{"a"}, {"b"}}, {{"b"}, {"a"}}));
  EXPECT_FALSE(differ(ValueType::set, {{"a"}, {"b"}}, {{"b"}, {"a"}}));
  EXPECT_TRUE(differ(ValueType::hash, {{"a", "1"}, {"b", "2"}}, {{"a", "2"}, {"b", "1"}}));
  EXPECT_FALSE(differ(ValueType::zset, {{"a", "", 0.0}}, {{"a", "", -0.0}}));
}

TEST(Comparison, TellsAFieldsDeadlineFromItsValue) {
  const auto kinds = [](Comparison::Deadlines deadlines) {
    std::vector<Difference::Kind> found;
    Comparison comparison{deadlines, [&](const Difference& each) { found.push_back(each.kind); }};
    const RecordHeader hash{.key = "k", .type = ValueType::hash};
    put(comparison, hash, {{"a", "1", 0, Deadline::at(kNow)}, {"b", "1"}});
    comparison.turn_to_b();
    put(comparison, hash, {{"a", "1"}, {"b", "1", 0, Deadline::at(kNow)}});
    return found;
  };
  EXPECT_THAT(kinds(Comparison::Deadlines::compare),
              ElementsAre(Difference::Kind::field_deadlines));
  EXPECT_THAT(kinds(Comparison::Deadlines::ignore), ElementsAre());
}

TEST(Census, PutsATtlInItsBand) {
  Census census{.saved_at = kNow, .now = kNow + 1min};
  for (const Milliseconds ttl : {-1ms, 0ms, 999ms, 1000ms, Milliseconds{8 * 24h}}) {
    census.count({.deadline = Deadline::at(kNow + ttl)});
  }
  census.count({});
  EXPECT_THAT(census.ttls, ElementsAre(1, 2, 1, 0, 0, 0, 0, 1, 1));
  EXPECT_EQ(census.expired_now, 4U);
}

}  // namespace
}  // namespace mayfly::ctl
