// A replica follows its primary through expiry, broken links and changes of role.
#include <fmt/format.h>

#include "replica/back_off.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::ElementsAre;

TEST(Replica, HidesAnExpiredKeyUntilThePrimaryDeletesIt) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("SET session x PX 100");
  cluster.settle();

  cluster.cut_link(cluster.replica(0));
  cluster.advance(101ms);
  EXPECT_THAT(cluster.replica(0).run("GET session"), IsNull());
  EXPECT_THAT(cluster.replica(0).run("KEYS *"), IsStrings({}));
  EXPECT_THAT(cluster.replica(0).run("RANDOMKEY"), IsNull());
  EXPECT_THAT(cluster.replica(0).run("SCAN 0"), IsArray({IsBulk("0"), IsStrings({})}));
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(1));

  cluster.heal();
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(0));
}

TEST(Replica, AppliesAPersistThatArrivesAfterTheDeadline) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("SET session x PX 100");
  cluster.settle();

  cluster.cut_link(cluster.replica(0));
  cluster.primary().run("PERSIST session");
  cluster.advance(1s);
  EXPECT_THAT(cluster.replica(0).run("GET session"), IsNull());
  cluster.heal();
  EXPECT_THAT(cluster.replica(0).run("GET session"), IsBulk("x"));
}

TEST(Replica, RefusesWritesAndNeverEvicts) {
  Cluster cluster{{.replicas = 1}};
  cluster.replica(0).run("CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru");
  cluster.primary().run("MSET a 1 b 2");
  cluster.advance(1s);
  EXPECT_THAT(cluster.replica(0).run("SET c 3"), IsError("READONLY"));
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(2));
}

TEST(Replica, ResumesFromTheBacklogInTheSelectedDatabase) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("SELECT 3");
  cluster.primary().run("INCR n");
  cluster.settle();

  cluster.break_link(cluster.replica(0));
  cluster.primary().run("INCR n");
  ASSERT_TRUE(cluster.catches_up(cluster.replica(0), cluster.primary()));
  cluster.replica(0).run("SELECT 3");
  EXPECT_THAT(cluster.replica(0).run("GET n"), IsBulk("2"));
  EXPECT_EQ(cluster.primary().number("sync_full"), 1);
  EXPECT_EQ(cluster.primary().number("sync_partial_ok"), 1);
}

TEST(Replica, TakesAFullSyncWhenTheBacklogHasMovedOn) {
  Cluster cluster{{.replicas = 1, .flags = "--repl-backlog-size 16kb"}};
  cluster.cut_link(cluster.replica(0));
  cluster.break_link(cluster.replica(0));
  const std::string value(10'000, 'x');
  for (int i = 0; i < 30; ++i) cluster.primary().run({"SET", fmt::to_string(i), value});
  cluster.advance(1s);

  cluster.heal();
  ASSERT_TRUE(cluster.catches_up(cluster.replica(0), cluster.primary()));
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(30));
  EXPECT_EQ(cluster.primary().number("sync_full"), 2);
}

TEST(Replica, AFullSyncBreaksAWatchOnAKeyThatItBrings) {
  Cluster cluster{{}};
  cluster.primary().run("SET brought 1");
  Machine& empty = cluster.add();
  Client broken = empty.connect();
  Client spared = empty.connect();
  broken.run("WATCH brought");
  spared.run("WATCH absent");

  empty.run("REPLICAOF " + cluster.primary().host_and_port());
  ASSERT_TRUE(cluster.catches_up(empty, cluster.primary()));
  broken.run("MULTI");
  EXPECT_THAT(broken.run("EXEC"), IsNull());
  spared.run("MULTI");
  EXPECT_THAT(spared.run("EXEC"), IsArray({}));
}

TEST(Replica, KeepsItsDataUntilAWholeSnapshotHasArrived) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("SET old 1");
  Machine& other = cluster.add();
  other.run("SET new 1");

  other.file_worker().set_stalled(true);
  cluster.replica(0).run("REPLICAOF " + other.host_and_port());
  cluster.advance(1s);
  EXPECT_THAT(cluster.replica(0).run("KEYS *"), IsStrings({"old"}));

  other.file_worker().set_stalled(false);
  ASSERT_TRUE(cluster.catches_up(cluster.replica(0), other));
  EXPECT_THAT(cluster.replica(0).run("KEYS *"), IsStrings({"new"}));
}

TEST(Replica, ServesStaleDataOnlyIfAllowed) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("SET a 1");
  cluster.settle();
  cluster.primary().kill();
  cluster.settle();

  EXPECT_THAT(cluster.replica(0).run("GET a"), IsBulk("1"));
  cluster.replica(0).run("CONFIG SET replica-serve-stale-data no");
  EXPECT_THAT(cluster.replica(0).run("GET a"), IsError("MASTERDOWN"));
}

TEST(Replica, GivesUpALinkThatIsSilentForTheTimeout) {
  Cluster cluster{{.replicas = 1, .flags = "--repl-timeout 3 --repl-ping-replica-period 1"}};
  cluster.advance(10s);
  EXPECT_EQ(cluster.replica(0).info("master_link_status"), "up");

  cluster.cut_link(cluster.replica(0));
  cluster.advance(5s);
  EXPECT_EQ(cluster.replica(0).info("master_link_status"), "down");
  EXPECT_EQ(cluster.primary().number("connected_slaves"), 0);
}

TEST(Replica, WaitsMinutesBetweenSnapshotsThatItCannotUse) {
  Cluster cluster{{}};
  cluster.primary().run("SELECT 9");
  cluster.primary().run("SET far 1");
  Machine& small = cluster.add("--databases 2");
  const std::string follow = "REPLICAOF " + cluster.primary().host_and_port();
  small.run(follow);

  cluster.advance(50s);
  EXPECT_EQ(cluster.primary().number("sync_full"), 2);
  EXPECT_THAT(small.info("master_link_down_reason"),
              testing::AllOf(testing::HasSubstr("databases"), testing::HasSubstr("60 s apart")));

  cluster.primary().run("DEL far");
  cluster.primary().run("SELECT 0");
  cluster.primary().run("SET near 1");
  small.run(follow);
  cluster.advance(1s);
  EXPECT_THAT(small.run("GET near"), IsBulk("1"));
}

TEST(BackOff, GrowsToMinutesAndIsForgottenAfterALongCalm) {
  BackOff back_off;
  for (const auto wait : {0s, 60s, 120s, 240s, 480s, 480s}) {
    back_off.streamed_for(5s);
    EXPECT_EQ(back_off.after(Setback::unusable_data), wait);
  }
  EXPECT_LE(back_off.after(Setback::broken_link), 1s);
  back_off.streamed_for(3600s);
  EXPECT_EQ(back_off.after(Setback::unusable_data), 0s);
}

TEST(Chain, PassesTheSameBytesOn) {
  Cluster cluster{{.replicas = 2, .chained = true}};
  cluster.network().conditions = {.lag = 1ms, .split_chance = 0.9};
  cluster.primary().run("SET a 1 PX 10");
  cluster.primary().run("SADD s 1 2 3");
  cluster.primary().run("SPOP s 2");
  cluster.advance(1s);

  EXPECT_EQ(cluster.replica(1).stream_bytes({}), cluster.primary().stream_bytes({}));
  EXPECT_THAT(cluster.replica(1).run("KEYS *"), IsStrings({"s"}));
}

TEST(Promotion, TheNewPrimaryReapsAndItsSiblingResumes) {
  Cluster cluster{{.replicas = 2}};
  cluster.primary().run("SET session x PX 100");
  cluster.settle();
  cluster.primary().kill();
  cluster.advance(1s);

  Machine& successor = cluster.replica(0);
  successor.take_stream();
  EXPECT_THAT(successor.run("REPLICAOF NO ONE"), IsOk());
  cluster.replica(1).run("REPLICAOF " + successor.host_and_port());
  cluster.advance(1s);
  EXPECT_THAT(successor.take_stream(), testing::Contains("DEL session"));
  EXPECT_THAT(cluster.replica(1).run("DBSIZE"), IsInteger(0));
  EXPECT_EQ(successor.number("sync_full"), 0);
}

TEST(Promotion, AnOldPrimaryThatWroteMoreTakesAFullSync) {
  Cluster cluster{{.replicas = 1}};
  Machine& successor = cluster.replica(0);
  successor.run("REPLICAOF NO ONE");
  cluster.settle();
  cluster.primary().run("SET doomed 1");
  successor.run("SET kept 123456789");

  cluster.primary().run("REPLICAOF " + successor.host_and_port());
  ASSERT_TRUE(cluster.catches_up(cluster.primary(), successor));
  EXPECT_THAT(strings_of(cluster.primary().run("KEYS *")), ElementsAre("kept"));
  EXPECT_EQ(successor.number("sync_full"), 1);
}

}  // namespace
}  // namespace mayfly
