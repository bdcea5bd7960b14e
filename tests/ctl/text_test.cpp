// The text that mayflyctl reads from people and nodes, and that it prints.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <boost/json/value.hpp>
#include <cmath>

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

TEST(Console, AlignsColumnsAndSpellsFiguresForPeople) {
  Table table{{"NAME", ">N"}};
  table.add({"a", "100"});
  EXPECT_EQ(table.text(), "NAME    N\na     100\n");
  EXPECT_EQ(counted(1'234'567, "key"), "1,234,567 keys");
  EXPECT_EQ(human_duration(200s), "3m20s");
  EXPECT_EQ(utc_text(UnixTime{1'800'000'000'005ms}), "2027-01-15T08:00:00.005Z");
}

}  // namespace
}  // namespace mayfly::ctl
