// What the AOF promises through kills, power cuts, slow and full disks, and changes of history.
#include <fmt/format.h>

#include "persistence/persistence.h"
#include "replication/replication_log.h"
#include "replication/term_entry.h"
#include "server/node.h"
#include "tests/disks/memory_store.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

class AofTest : public testing::Test {
 protected:
  std::size_t generations() { return node.journal().open()->size() - 1; }
  void lose_power() {
    node.kill();
    node.journal().crash();
    cluster.restart(node);
  }

  Cluster cluster{{.flags = "--appendonly yes"}};
  Machine& node = cluster.primary();
};

TEST_F(AofTest, AStalledDiskHoldsTheRepliesToWritesAndNotThoseToReads) {
  Client writer = node.connect();
  node.aof_worker().set_stalled(true);
  writer.send("SET a 1");
  cluster.advance(5s);
  EXPECT_FALSE(writer.poll());
  EXPECT_THAT(node.run("GET other"), IsNull());
  node.aof_worker().set_stalled(false);
  EXPECT_THAT(writer.await(), IsOk());
}

TEST_F(AofTest, WritersWaitOnceTooMuchIsUnwritten) {
  Client writer = node.connect();
  node.aof_worker().set_stalled(true);
  const std::string value(std::size_t{1} << 20, 'v');
  for (int i = 0; i < 24; ++i) {
    const std::string key = std::to_string(i);
    writer.send(std::vector<std::string_view>{"SET", key, value});
  }
  cluster.settle();
  EXPECT_THAT(node.run("DBSIZE"), IsBetween(1, 18));
  node.aof_worker().set_stalled(false);
  for (int i = 0; i < 24; ++i) ASSERT_THAT(writer.await(), IsOk());
}

TEST_F(AofTest, EachModeLosesToAPowerCutOnlyWhatItSays) {
  node.run("CONFIG SET appendfsync always");
  node.run("SET always 1");
  lose_power();
  node.run("MSET first 1");
  node.run("SET everysec 1");
  cluster.advance(1100ms);
  lose_power();
  node.run("CONFIG SET appendfsync no");
  node.run("SET awaited 1");
  EXPECT_THAT(node.run("WAITAOF 1 0 0"), IsArray({IsInteger(1), IsInteger(0)}));
  node.run("SET unsynced 1");
  cluster.advance(5s);
  lose_power();
  EXPECT_THAT(node.run("KEYS *"), IsStringsInAnyOrder({"always", "first", "everysec", "awaited"}));
  EXPECT_EQ(node.node().components().persistence.recovered(), Recovered::aof);
}

TEST_F(AofTest, AFullDiskPausesThePrimaryUntilThereIsRoom) {
  node.run("SET brief v PX 100");
  Client unlucky = node.connect();
  node.set_disk_full(true);
  unlucky.send("SET held v");
  cluster.advance(1s);
  EXPECT_FALSE(unlucky.poll());
  EXPECT_THAT(node.run("SET refused v"), IsError("MISCONF"));
  EXPECT_THAT(node.run("GET brief"), IsNull());
  EXPECT_EQ(node.number("expired_keys"), 0);

  node.set_disk_full(false);
  EXPECT_THAT(unlucky.await(), IsOk());
  cluster.advance(100ms);
  EXPECT_EQ(node.number("expired_keys"), 1);
  cluster.restart(node);
  EXPECT_THAT(node.run("KEYS *"), IsStrings({"held"}));
}

TEST_F(AofTest, ReplayPublishesNothing) {
  node.run("SET a 1");
  node.run("PUBLISH news old");
  node.run("SPUBLISH news old");
  node.kill();
  node.start("--notify-keyspace-events KEA");
  node.aof_worker().set_stalled(true);
  Client subscriber = node.connect();
  subscriber.run("PSUBSCRIBE *");
  subscriber.run("SSUBSCRIBE news");
  ASSERT_EQ(node.number("loading"), 1);
  node.aof_worker().set_stalled(false);
  ASSERT_TRUE(cluster.run_until([&] { return node.number("loading") == 0; }));

  EXPECT_THAT(node.run("GET a"), IsBulk("1"));
  node.run("PUBLISH news new");
  EXPECT_THAT(subscriber.await(), IsStrings({"pmessage", "*", "news", "new"}));
}

TEST_F(AofTest, IsRewrittenOnceItHasGrownEnough) {
  node.run("CONFIG SET auto-aof-rewrite-min-size 10000");
  for (int i = 0; i < 2000; ++i) node.run("INCR counter");
  EXPECT_THAT(node.number("aof_rewrites"), testing::AllOf(testing::Gt(4), testing::Lt(9)));
  EXPECT_LT(node.number("aof_current_size"), 10'100);
  cluster.restart(node);
  EXPECT_THAT(node.run("GET counter"), IsBulk("2000"));
}

TEST_F(AofTest, HeavyWritesPutOffARewriteUntilItIsWorthItsCost) {
  const std::string value(100'000, 'x');
  const auto write_all_keys = [&] {
    for (int i = 0; i < 20; ++i) node.run({"SET", fmt::format("key:{}", i), value});
    cluster.advance(10ms);
  };
  node.run("CONFIG SET auto-aof-rewrite-min-size 1500000");
  const std::int64_t before = node.number("aof_rewrites");
  write_all_keys();
  write_all_keys();
  EXPECT_EQ(node.number("aof_rewrites"), before);
  write_all_keys();
  write_all_keys();
  EXPECT_EQ(node.number("aof_rewrites"), before + 1);

  // Once the writes have ebbed, doubling is enough.
  write_all_keys();
  node.run({"SET", "key:0", value});
  EXPECT_EQ(node.number("aof_rewrites"), before + 1);
  cluster.advance(5s);
  EXPECT_EQ(node.number("aof_rewrites"), before + 2);
}

TEST_F(AofTest, WritesDoNotWaitForTheSlowStepsOfARewrite) {
  node.file_worker().set_stalled(true);
  node.run("BGREWRITEAOF");
  cluster.advance(1s);
  EXPECT_THAT(node.run("SET during v"), IsOk());
  EXPECT_EQ(node.number("aof_rewrite_in_progress"), 1);
  node.file_worker().set_stalled(false);
  cluster.settle();
  EXPECT_EQ(node.number("aof_rewrite_in_progress"), 0);
  lose_power();
  EXPECT_THAT(node.run("GET during"), IsBulk("v"));
}

TEST_F(AofTest, AShutdownCompletesTheFirstBase) {
  node.run("CONFIG SET appendonly no");
  node.run("SET unlogged v");
  node.file_worker().set_stalled(true);
  node.run("CONFIG SET appendonly yes");
  EXPECT_THAT(node.run("SHUTDOWN"), IsError("CLOSED"));
  node.file_worker().set_stalled(false);
  lose_power();
  EXPECT_THAT(node.run("GET unlogged"), IsBulk("v"));
}

TEST_F(AofTest, KeepsARetiredGenerationForAofHistory) {
  node.run("CONFIG SET aof-history 1m");
  node.run("BGREWRITEAOF");
  cluster.advance(58s);
  EXPECT_EQ(generations(), 2U);
  cluster.advance(4s);
  EXPECT_EQ(generations(), 1U);
}

TEST_F(AofTest, ADumpThatHasGoneFurtherIsLoadedInstead) {
  node.run("SET a 1");
  node.run("CONFIG SET appendonly no");
  node.run("SET a 2");
  node.run("SAVE");
  cluster.restart(node);
  EXPECT_THAT(node.run("INCR a"), IsInteger(3));
  cluster.restart(node);
  EXPECT_THAT(node.run("GET a"), IsBulk("3"));
}

TEST_F(AofTest, ADumpOfAnotherHistoryIsNotLoaded) {
  node.run("SET logged v");
  cluster.restart(node, "--appendonly no");
  node.run("SET unrelated v");
  node.run("SAVE");
  cluster.restart(node, "--appendonly yes");
  EXPECT_THAT(node.run("KEYS *"), IsStrings({"logged"}));
}

TEST_F(AofTest, TheTermSurvivesInTheStreamTheBaseAndTheDump) {
  node.node().repl_log().append(term_entry(Term{7}));
  node.node().repl_log().set_term(Term{7});
  node.run("SET a 1");
  for (const auto* step : {"PING", "BGREWRITEAOF", "SAVE"}) {
    node.run(step);
    cluster.settle();
    const std::string storage = step == std::string_view{"SAVE"} ? "--appendonly no" : "";
    cluster.restart(node, storage + " --replicaof 10.0.0.9 6379");
    EXPECT_EQ(node.node().repl_log().state().term, Term{7}) << step;
  }
  // What a primary writes outside a group belongs to no term.
  node.run("REPLICAOF NO ONE");
  EXPECT_EQ(node.node().repl_log().state().term, Term{});
}

TEST(Aof, SwitchedOnItStallsNobodyAndRetriesUntilItHasABase) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run("SET a 1");
  node.set_disk_full(true);
  node.run("CONFIG SET appendonly yes");
  cluster.advance(3s);
  EXPECT_THAT(node.run("SET b 2"), IsOk());
  EXPECT_EQ(node.info("aof_last_bgrewrite_status"), "err");
  EXPECT_THAT(node.run("WAITAOF 1 0 100"), IsArray({IsInteger(0), IsInteger(0)}));

  node.set_disk_full(false);
  EXPECT_THAT(node.run("WAITAOF 1 0 0"), IsArray({IsInteger(1), IsInteger(0)}));
  node.run("SET c 3");
  cluster.restart(node, "--appendonly yes");
  EXPECT_THAT(node.run("DBSIZE"), IsInteger(3));
}

TEST(Aof, WhenOffARewriteWritesOneThatDoesNotGrow) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run("SET a 1");
  node.run("BGREWRITEAOF");
  cluster.settle();
  node.run("SET b 2");
  cluster.restart(node, "--appendonly yes");
  EXPECT_THAT(node.run("KEYS *"), IsStrings({"a"}));
}

// The old history must stay whole until the new one is, and no write be acknowledged in between.
TEST(Aof, AReplicaPromotedJustAfterAFullSyncWaitsForItsNewBase) {
  Cluster cluster;
  Machine& primary = cluster.primary();
  Machine& other = cluster.add("--appendonly yes");
  primary.run("SET new v");
  other.run("SET old v");
  for (const bool killed : {true, false}) {
    other.aof_worker().set_stalled(true);
    other.run("REPLICAOF " + primary.host_and_port());
    ASSERT_TRUE(cluster.catches_up(other, primary));
    other.run("REPLICAOF NO ONE");
    Client writer = other.connect();
    writer.send("SET own v");
    EXPECT_FALSE(writer.poll());
    if (killed) other.kill();
    other.aof_worker().set_stalled(false);
    if (!killed) {
      ASSERT_THAT(writer.await(), IsOk());
    }
    cluster.restart(other);
    EXPECT_THAT(other.run("KEYS *"),
                killed ? IsStrings({"old"}) : IsStringsInAnyOrder({"new", "own"}));
  }
}

TEST(Aof, AKilledPrimaryRebuildsItsBacklogForAReplicaThatWasBehind) {
  Cluster cluster{{.replicas = 1, .flags = "--appendonly yes"}};
  Machine& primary = cluster.primary();
  Machine& replica = cluster.replica(0);
  primary.run("SELECT 3");
  primary.run("INCR a");
  cluster.settle();
  replica.kill();
  primary.run("INCR a");
  cluster.restart(primary);
  cluster.restart(replica);
  ASSERT_TRUE(cluster.catches_up(replica, primary));
  EXPECT_EQ(primary.number("sync_full"), 0);
  replica.run("SELECT 3");
  EXPECT_THAT(replica.run("GET a"), IsBulk("2"));
}

TEST(Aof, UnderAlwaysNoMixOfFaultsLosesAnAcknowledgedWriteOrSplitsATransaction) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    Cluster cluster{{.flags = "--appendonly yes --appendfsync always", .seed = seed}};
    Machine& node = cluster.primary();
    Random& random = cluster.timeline().random();
    node.aof_worker().set_lag(5ms);
    node.file_worker().set_lag(10ms);
    std::int64_t acknowledged = 0;
    for (int life = 0; life < 8; ++life) {
      Client writer = node.connect();
      Client admin = node.connect();
      for (auto steps = random.below(60); steps > 0; --steps) {
        for (const auto* line : {"MULTI", "INCR a", "INCR b", "EXEC"}) writer.send(line);
        if (random.below(6) == 0) admin.send(random.below(3) == 0 ? "BGSAVE" : "BGREWRITEAOF");
        if (random.below(8) == 0) node.set_disk_full(random.below(3) == 0);
        cluster.advance(random.below(10) == 0 ? 300ms : Milliseconds{random.below(4)});
        while (const auto reply = writer.take()) {
          if (!reply->items.empty()) acknowledged = reply->items[0].integer;
        }
      }
      node.cut_power();
      node.set_disk_full(false);
      cluster.restart(node);
      const std::int64_t held = node.run("INCR a").integer - 1;
      ASSERT_GE(held, acknowledged) << "seed " << seed;
      ASSERT_THAT(node.run("INCR b"), IsInteger(held + 1)) << "seed " << seed;
      acknowledged = held + 1;
    }
  }
}

}  // namespace
}  // namespace mayfly
