#include <fmt/core.h>

#include <string>
#include <vector>

#include "common/text.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::StartsWith;

// Adds the fields PREFIX0 and on to the hash `h`, each with the value 1.
void add_fields(Machine& machine, std::string_view prefix, int count, std::string_view ttl = "") {
  std::string line = fmt::format("HSETEX h {} FIELDS {}", ttl, count);
  for (int i = 0; i < count; ++i) line += fmt::format(" {}{} 1", prefix, i);
  const auto words = *split_words(line);
  const std::vector<std::string_view> args(words.begin(), words.end());
  ASSERT_THAT(machine.client().run(args), IsInteger(1));
}

// The parameter is how many fields expire: a packed hash, a table, and more than one batch.
class FieldExpiry : public testing::TestWithParam<int> {
 protected:
  explicit FieldExpiry(const std::string& flags = "")
      : cluster{{.replicas = 1, .flags = "--hash-max-listpack-entries 8 " + flags}} {
    add_fields(primary, "brief", GetParam(), "PX 100");
    primary.run("HSET h lasting v");
    cluster.settle();
    primary.take_stream();
  }

  Cluster cluster;
  Machine& primary = cluster.primary();
  Machine& replica = cluster.replica(0);
};

class LazyFieldExpiry : public FieldExpiry {
 protected:
  LazyFieldExpiry() : FieldExpiry{"--active-expire-mode off"} {}
};

INSTANTIATE_TEST_SUITE_P(Sizes, FieldExpiry, testing::Values(2, 20, 1000));
INSTANTIATE_TEST_SUITE_P(Sizes, LazyFieldExpiry, testing::Values(2, 20, 1000));

TEST_P(FieldExpiry, ThePrimaryReapsOnTimeAndLogsHdel) {
  cluster.advance(100ms);
  EXPECT_EQ(primary.number("expired_subkeys"), 0);
  cluster.advance(2ms);
  EXPECT_EQ(primary.number("expired_subkeys"), GetParam());
  EXPECT_THAT(primary.take_stream(), testing::AllOf(testing::Not(testing::IsEmpty()),
                                                    testing::Each(StartsWith("HDEL h brief"))));
  EXPECT_THAT(replica.info("db0"), testing::EndsWith("subexpiry=0"));
  EXPECT_THAT(replica.run("HKEYS h"), IsStrings({"lasting"}));
}

TEST_P(FieldExpiry, TheSampledCycleReapsToo) {
  primary.run("CONFIG SET active-expire-mode sampled");
  cluster.advance(300ms);
  EXPECT_EQ(primary.number("expired_subkeys"), GetParam());
}

TEST_P(FieldExpiry, AReplicaHidesDueFieldsFromEveryRead) {
  cluster.cut_link(replica);
  cluster.advance(101ms);
  EXPECT_THAT(replica.run("HLEN h"), IsInteger(1));
  EXPECT_THAT(replica.run("HGET h brief0"), IsNull());
  EXPECT_THAT(replica.run("HGETALL h"), IsStrings({"lasting", "v"}));
  EXPECT_THAT(replica.run("HRANDFIELD h"), IsBulk("lasting"));
  EXPECT_THAT(replica.run("HRANDFIELD h -2"), IsStrings({"lasting", "lasting"}));
  EXPECT_EQ(text_of(replica.run("HSCAN h 0 COUNT 10000 NOVALUES")), R"(["0", ["lasting"]])");
  EXPECT_EQ(text_of(replica.run("HTTL h FIELDS 2 brief0 lasting")), "[-2, -1]");
  primary.run("HSET same lasting v");
  EXPECT_EQ(text_of(replica.run("DUMP h")), text_of(primary.run("DUMP same")));
  EXPECT_THAT(replica.info("db0"), testing::EndsWith("subexpiry=1"));
}

TEST_P(FieldExpiry, AHashWithNoFieldLeftIsGone) {
  primary.run("HDEL h lasting");
  cluster.settle();
  cluster.cut_link(replica);
  cluster.advance(102ms);
  EXPECT_THAT(primary.run("DBSIZE"), IsInteger(0));
  EXPECT_THAT(replica.run("EXISTS h"), IsInteger(0));
  EXPECT_THAT(replica.run("KEYS *"), IsStrings({}));
  EXPECT_THAT(replica.run("RANDOMKEY"), IsNull());
  EXPECT_THAT(replica.run("DBSIZE"), IsInteger(1));
  cluster.heal();
  EXPECT_THAT(replica.run("DBSIZE"), IsInteger(0));
  EXPECT_EQ(primary.number("expired_subkeys"), GetParam());
}

TEST_P(FieldExpiry, AnHpersistInTransitSavesAHiddenField) {
  cluster.cut_link(replica);
  primary.run("HPERSIST h FIELDS 1 brief0");
  cluster.advance(200ms);
  cluster.heal();
  EXPECT_THAT(replica.run("HKEYS h"), IsStringsInAnyOrder({"brief0", "lasting"}));
}

TEST_P(FieldExpiry, DeadlinesFollowACopyARenameAndARestore) {
  primary.run("COPY h copied DB 1");
  const std::string payload = primary.run("DUMP h").text;
  EXPECT_THAT(primary.run({"RESTORE", "restored", "0", payload}), IsOk());
  primary.run("RENAME h renamed");
  cluster.advance(102ms);
  EXPECT_EQ(primary.number("expired_subkeys"), 3 * GetParam());
}

TEST_P(FieldExpiry, APromotedReplicaReapsWhatAFullSyncGaveIt) {
  Machine& late = cluster.add("--replicaof " + primary.host_and_port());
  ASSERT_TRUE(cluster.catches_up(late, primary));
  late.run("REPLICAOF NO ONE");
  cluster.advance(200ms);
  EXPECT_EQ(late.number("expired_subkeys"), GetParam());
}

TEST_P(LazyFieldExpiry, AWriteToADueFieldStartsAfreshOnBothNodes) {
  cluster.advance(101ms);
  EXPECT_THAT(primary.run("HINCRBY h brief0 5"), IsInteger(5));
  EXPECT_THAT(primary.run("HSETNX h brief1 new"), IsInteger(1));
  cluster.settle();
  for (Machine* machine : {&primary, &replica}) {
    EXPECT_THAT(machine->run("HVALS h"), IsStringsInAnyOrder({"5", "new", "v"}));
    EXPECT_EQ(text_of(machine->run("HTTL h FIELDS 2 brief0 brief1")), "[-1, -1]");
  }
}

TEST_P(LazyFieldExpiry, ACommandThatFailsIsNotLoggedForWhatItReaped) {
  cluster.advance(101ms);
  EXPECT_THAT(primary.run("LPUSH h x"), IsError("WRONGTYPE"));
  EXPECT_THAT(primary.take_stream(), testing::Each(StartsWith("HDEL")));
}

TEST_P(LazyFieldExpiry, ASnapshotDrainsFieldsBeforeItsCut) {
  cluster.advance(101ms);
  EXPECT_THAT(primary.run("SAVE"), IsOk());
  EXPECT_EQ(primary.number("expired_subkeys"), GetParam());
}

TEST_P(LazyFieldExpiry, AReplicasDumpLeavesDueFieldsOut) {
  add_fields(primary, "ballast", 5000);  // So that the snapshot takes the hash in slices.
  cluster.advance(101ms);
  cluster.cut_link(replica);
  EXPECT_THAT(replica.run("SAVE"), IsOk());
  cluster.restart(replica);
  EXPECT_THAT(replica.run("HLEN h"), IsInteger(5001));
  EXPECT_THAT(replica.info("db0"), testing::EndsWith("subexpiry=0"));
}

TEST_P(LazyFieldExpiry, AFieldThatExpiresAbortsAWatchingTransaction) {
  primary.run("WATCH h");
  cluster.advance(101ms);
  primary.run("MULTI");
  EXPECT_THAT(primary.run("EXEC"), IsNull());
}

TEST(FieldDeadlines, AreLoggedAsAbsoluteTimesInCommandsOfRedis74) {
  Cluster cluster;
  Machine& node = cluster.primary();
  const auto in = [&](std::int64_t ms) { return unix_ms(node.clock().now()) + ms; };
  node.take_stream();
  node.run("HSETEX h EX 1 FIELDS 2 a 1 b 2");
  EXPECT_THAT(node.take_stream(),
              testing::IsSupersetOf({std::string{"MULTI"}, std::string{"HSET h a 1 b 2"},
                                     fmt::format("HPEXPIREAT h {} FIELDS 2 a b", in(1000))}));
  node.run("HINCRBYFLOAT h a 0.5");
  const auto kept = fmt::format("HPEXPIREAT h {} FIELDS 1 a", in(1000));
  EXPECT_THAT(node.take_stream(), ElementsAre("MULTI", "HSET h a 1.5", kept, "EXEC"));
  node.run("HPEXPIRE h 5 LT FIELDS 2 a absent");
  node.run("HGETEX h PERSIST FIELDS 1 b");
  node.run("HEXPIRE h 0 FIELDS 1 b");
  node.run("HGETDEL h FIELDS 2 a b");
  EXPECT_THAT(node.take_stream(), ElementsAre(fmt::format("HPEXPIREAT h {} FIELDS 1 a", in(5)),
                                              "HPERSIST h FIELDS 1 b", "HDEL h b", "HDEL h a"));
}

TEST(FieldDeadlines, AnnounceTheirExpiryAndThenTheEmptiedKey) {
  Cluster cluster{{.flags = "--notify-keyspace-events KA"}};
  add_fields(cluster.primary(), "f", 2, "PX 10");
  Client listener = cluster.primary().connect();
  listener.run("SUBSCRIBE __keyspace@0__:h");
  cluster.advance(12ms);
  EXPECT_THAT(strings_of(listener.await()), Contains("hexpired"));
  EXPECT_THAT(strings_of(listener.await()), Contains("del"));
  EXPECT_FALSE(listener.poll());
}

TEST(FieldDeadlines, DoNotMakeAKeyVolatileNorHideThoseThatAre) {
  Cluster cluster{{.flags = "--maxmemory-policy volatile-ttl"}};
  Machine& node = cluster.primary();
  add_fields(node, "f", 1, "EX 10");
  node.run("SET later v EX 100");
  node.run("CONFIG SET maxmemory 1");
  EXPECT_THAT(node.run("SET other v"), IsError("OOM"));
  EXPECT_THAT(node.run("KEYS *"), IsStrings({"h"}));
}

TEST(FieldDeadlines, OfAHashThatASnapshotHoldsExpireOnTime) {
  Cluster cluster;
  Machine& node = cluster.primary();
  add_fields(node, "brief", 1000, "PX 100");
  const std::string megabyte(std::size_t{1} << 20, 'x');
  for (int i = 0; i < 40; ++i) node.run({"HSET", "h", std::to_string(i), megabyte});
  add_fields(node, "ballast", 70'000);  // More than the snapshot writes before the disk stops it.
  node.run("SET key v PX 200");
  node.file_worker().set_stalled(true);
  node.run("BGSAVE");
  cluster.advance(300ms);
  EXPECT_EQ(node.number("expired_keys"), 1);
  EXPECT_EQ(node.number("expired_subkeys"), 1000);
  EXPECT_EQ(node.number("rdb_bgsave_in_progress"), 1);
}

}  // namespace
}  // namespace mayfly
