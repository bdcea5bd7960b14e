// mayflyctl's parts that need no node.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/json/value.hpp>
#include <cmath>

#include "ctl/backup/census.h"
#include "ctl/backup/comparison.h"
#include "ctl/backup/filters.h"
#include "ctl/backup/moment.h"
#include "ctl/cli/console.h"
#include "ctl/client/cluster_nodes.h"
#include "ctl/client/node_info.h"
#include "ctl/client/target.h"
#include "ctl/drill/compose_variables.h"

namespace mayfly::ctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr UnixTime kNow{1'800'000'000s};  // 2027-01-15T08:00:00Z

void put(RecordSink& sink, const RecordHeader& header, const std::vector<Element>& elements) {
  sink.begin(header);
  for (const Element& element : elements) sink.add(element);
  ASSERT_TRUE(sink.end());
}

TEST(ComposeVariables, RefusesValuesThatDoubleWithEveryLine) {
  std::string text = "MAYFLY_DOUBLED=ab\n";
  const auto add_lines = [&](int count) {
    for (int i = 0; i < count; ++i) text += "MAYFLY_DOUBLED=${MAYFLY_DOUBLED}${MAYFLY_DOUBLED}\n";
    return drill::ComposeVariables::parse(text);
  };
  EXPECT_EQ(add_lines(2)->value_of("MAYFLY_DOUBLED"), "abababab");
  EXPECT_EQ(add_lines(60).error().message,
            "line 20: its references to variables stand for more than 1 MB in all");
}

TEST(ClusterNodes, ReadsAddressesRolesAndSlots) {
  const auto nodes = parse_cluster_nodes(
      "a1 :7000@17000 myself,master - 0 0 1 connected 0-99 200 [200->-b2]\n"
      "b2 ::1:7001@17001,name slave a1 0 0 1 connected\n"
      "c3 :0@0 master,noaddr - 0 0 2 disconnected\n",
      {"asked", 1});
  ASSERT_TRUE(nodes);
  ASSERT_EQ(nodes->size(), 3U);
  EXPECT_EQ(nodes->at(0).address.text(), "asked:7000");
  EXPECT_EQ(nodes->at(0).slots.count(), 101U);
  EXPECT_TRUE(nodes->at(0).has_open_slot && !nodes->at(0).is_replica);
  EXPECT_EQ(nodes->at(1).address.text(), "[::1]:7001");
  EXPECT_TRUE(nodes->at(1).is_replica && nodes->at(1).has_address);
  EXPECT_FALSE(nodes->at(2).has_address);
  EXPECT_FALSE(parse_cluster_nodes("a1 :7000@17000 master\n", {"asked", 1}));
}

TEST(Target, ReadsAUrlOverItsFlags) {
  const auto target = Target::parse("REDISS://ops:p%40s:s@[::1]/0", {.password = "other"});
  ASSERT_TRUE(target);
  EXPECT_EQ(target->address.text(), "[::1]:6379");
  EXPECT_EQ(target->access.user, "ops");
  EXPECT_EQ(target->access.password, "p@s:s");
  EXPECT_TRUE(target->access.tls);
  EXPECT_EQ(Target::parse("redis://secret@host:1", {})->access.password, "secret");
}

TEST(Target, NeverQuotesAPassword) {
  for (const char* text : {"u:secret@h:1", "redis://u:secret@h:0", "redis://u:secret",
                           "redis://h/3", "ftp://u:secret@h", "redis://h?password=secret"}) {
    const auto target = Target::parse(text, {});
    ASSERT_FALSE(target) << text;
    EXPECT_THAT(target.error().message, Not(HasSubstr("secret")));
  }
}

TEST(NodeInfo, ReadsFieldsAndTheirParts) {
  const NodeInfo info{
      "# Keyspace\r\nrole:master\r\nslave0:ip=::1,port=7\r\ndbx:keys=9\r\n"
      "db0:keys=3,expires=1\r\ndb12:keys=4,expires=0\r\n"};
  EXPECT_TRUE(info.takes_writes());
  EXPECT_EQ(info.total("keys"), 7);
  EXPECT_THAT(info.replicas(), ElementsAre(Address{"::1", 7}));
  EXPECT_EQ(info.integer("absent"), std::nullopt);
}

TEST(Json, IsValidWhateverTheBytes) {
  EXPECT_EQ(json_text("\"\n\xc3\xa9\xff\xc0\x80\xed\xa0\x80\xe2\x82"),
            R"("\"\né\\xff\\xc0\\x80\\xed\\xa0\\x80\\xe2\\x82")");
  EXPECT_EQ(json_text(json::object{{"a", json::array{true, NAN, 1.5}}, {"b", -1}}),
            R"({"a":[true,null,1.5],"b":-1})");
}

TEST(Json, EscapesBadBytesInNamesAndNestedValues) {
  EXPECT_EQ(json_text(json::object{{"\xff", json::array{"\xc3(", "\xf4\x90\x80\x80", "😀"}}}),
            R"({"\\xff":["\\xc3(","\\xf4\\x90\\x80\\x80","😀"]})");
}

TEST(Json, WritesNumbersWithoutNeedlessExponents) {
  EXPECT_EQ(json_text(json::array{250.0, 0.0, 0.125, UINT64_MAX, or_null(std::nullopt)}),
            "[250,0,0.125,18446744073709551615,null]");
}

TEST(Console, AlignsAndSpells) {
  Table table{{"NAME", ">N"}};
  table.add({"a", "100"});
  EXPECT_EQ(table.text(), "NAME    N\na     100\n");
  EXPECT_EQ(counted(1'234'567, "key"), "1,234,567 keys");
  EXPECT_EQ(human_duration(200s), "3m20s");
  EXPECT_EQ(utc_text(kNow + 5ms), "2027-01-15T08:00:00.005Z");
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
