// When a node saves its dump, what the dump holds, and what a restart makes of it.
#include <fmt/format.h>

#include "persistence/persistence.h"
#include "server/node.h"
#include "tests/disks/memory_folder.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string dump_of(Machine& machine) {
  return *(*machine.folder().open("dump.rdb"))->read(0, 1 << 20);
}

void shut_down(Cluster& cluster, Machine& machine, std::string_view manner = "") {
  machine.client().send(fmt::format("SHUTDOWN {}", manner));
  ASSERT_TRUE(cluster.run_until([&] { return !machine.running(); }));
}

TEST(Dumps, ASavePointNeedsBothItsTimeAndItsChanges) {
  Cluster cluster{{.flags = "--save '10 2'"}};
  Machine& node = cluster.primary();
  const std::int64_t started = node.run("LASTSAVE").integer;
  node.run("SET a 1");
  cluster.advance(11s);
  EXPECT_EQ(node.number("rdb_saves"), 0);

  node.run("SET b 2");
  cluster.settle();
  EXPECT_THAT(node.run("LASTSAVE"), IsInteger(started + 11));
  node.run("MSET c 3 d 4");
  cluster.advance(9s);
  EXPECT_EQ(node.number("rdb_changes_since_last_save"), 2);
  cluster.advance(2s);
  EXPECT_EQ(node.number("rdb_changes_since_last_save"), 0);

  node.cut_power();
  cluster.restart(node);
  EXPECT_THAT(node.run("DBSIZE"), IsInteger(4));
  EXPECT_EQ(node.node().components().persistence.recovered(), Recovered::dump);
}

TEST(Dumps, WritesDuringASaveAreNotInItAndStayUnsaved) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run("SET a before");
  node.file_worker().set_stalled(true);
  EXPECT_THAT(node.run("BGSAVE"), IsStatus("Background saving started"));
  cluster.settle();
  EXPECT_THAT(node.run("SET a after"), IsOk());
  EXPECT_THAT(node.run("BGSAVE"), IsError("ERR Background save already in progress"));
  EXPECT_THAT(node.run("SAVE"), IsError("ERR Background save already in progress"));
  EXPECT_EQ(node.number("rdb_bgsave_in_progress"), 1);

  node.file_worker().set_stalled(false);
  cluster.settle();
  EXPECT_EQ(node.number("rdb_changes_since_last_save"), 1);
  cluster.restart(node);
  EXPECT_THAT(node.run("GET a"), IsBulk("before"));
}

TEST(Dumps, AFailedSaveStopsWritesUntilARetrySucceeds) {
  Cluster cluster{{.flags = "--save '3600 1'"}};
  Machine& node = cluster.primary();
  node.set_disk_full(true);
  EXPECT_THAT(node.run("SAVE"), IsError("ERR"));
  EXPECT_THAT(node.run("SET a 1"), IsError("MISCONF"));
  EXPECT_THAT(node.run("GET a"), IsNull());
  node.run("CONFIG SET stop-writes-on-bgsave-error no");
  EXPECT_THAT(node.run("SET a 1"), IsOk());
  node.run("CONFIG SET stop-writes-on-bgsave-error yes");

  node.set_disk_full(false);
  cluster.advance(6s);
  EXPECT_THAT(node.run("SET a 2"), IsOk());
}

TEST(Dumps, OnlyTheLastFewReplacedOnesStay) {
  Cluster cluster{{.flags = "--snapshot-keep 2"}};
  for (int i = 0; i < 5; ++i) cluster.primary().run("SAVE");
  EXPECT_EQ(cluster.primary().folder().list()->size(), 3U);
}

TEST(Dumps, ALoadingNodeSaysSoAndSavesNothingOverItsDump) {
  Cluster cluster{{.flags = "--save '3600 1'"}};
  Machine& node = cluster.primary();
  node.run("SET a 1");
  shut_down(cluster, node);
  node.start();
  node.aof_worker().set_stalled(true);
  EXPECT_THAT(node.run("GET a"), IsError("LOADING"));
  EXPECT_EQ(node.number("loading"), 1);
  shut_down(cluster, node, "SAVE");

  node.aof_worker().set_stalled(false);
  cluster.restart(node);
  EXPECT_THAT(node.run("GET a"), IsBulk("1"));
}

TEST(Dumps, TheLastOneIsDrainedAndReplicasResumeFromIt) {
  Cluster cluster{{.replicas = 1, .flags = "--active-expire-mode off"}};
  Machine& primary = cluster.primary();
  primary.run("SET due Expired PX 10");
  primary.run("SET live Lasting");
  cluster.advance(20ms);
  shut_down(cluster, primary, "SAVE");
  EXPECT_THAT(dump_of(primary), testing::AllOf(HasSubstr("Lasting"), Not(HasSubstr("Expired"))));

  cluster.restart(primary);
  ASSERT_TRUE(cluster.catches_up(cluster.replica(0), primary));
  EXPECT_EQ(primary.number("sync_full"), 0);
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(1));
}

TEST(Dumps, APrimaryLogsTheRemovalOfKeysThatExpiredWhileItWasDown) {
  Cluster cluster{{.replicas = 1}};
  Machine& primary = cluster.primary();
  primary.run("SET due v PX 100");
  shut_down(cluster, primary, "SAVE");
  cluster.advance(1s);
  cluster.restart(primary);
  EXPECT_THAT(primary.take_stream(), testing::ElementsAre("DEL due"));
  ASSERT_TRUE(cluster.catches_up(cluster.replica(0), primary));
  EXPECT_EQ(primary.number("sync_full"), 0);
}

TEST(Dumps, AReplicaThatLeftOutAnExpiredKeyCannotResume) {
  Cluster cluster{{.replicas = 1}};
  Machine& replica = cluster.replica(0);
  cluster.primary().run("SET key Saved PX 100");
  cluster.settle();
  cluster.cut_link(replica);
  cluster.primary().run("PERSIST key");
  cluster.advance(200ms);
  replica.run("SAVE");
  EXPECT_THAT(dump_of(replica), Not(HasSubstr("Saved")));

  cluster.restart(replica);
  cluster.heal();
  ASSERT_TRUE(cluster.catches_up(replica, cluster.primary()));
  EXPECT_THAT(replica.run("GET key"), IsBulk("Saved"));
}

TEST(Dumps, AReplicaLoadsAnExpiredKeyForThePrimaryToDecide) {
  Cluster cluster{{.replicas = 1}};
  Machine& replica = cluster.replica(0);
  cluster.primary().run("SET key v PX 100");
  cluster.settle();
  shut_down(cluster, replica, "SAVE");
  cluster.primary().run("PERSIST key");
  cluster.advance(200ms);

  cluster.restart(replica);
  ASSERT_TRUE(cluster.catches_up(replica, cluster.primary()));
  EXPECT_THAT(replica.run("GET key"), IsBulk("v"));
  EXPECT_EQ(cluster.primary().number("sync_full"), 1);
}

}  // namespace
}  // namespace mayfly
