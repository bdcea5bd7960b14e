// What a group may lose when members are stopped, fall behind, or cannot follow their primary.
#include "replica/replica.h"
#include "server/node.h"
#include "tests/support/members.h"
#include "tests/support/replies.h"
#include "tests/support/trio.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

// The election's links stay up, so the primary keeps its lease and takes writes alone.
void refuse_replicas(Machine& primary) {
  primary.run("ACL SETUSER default -psync");
  primary.run("CLIENT KILL TYPE replica");
}

void write_for(Trio& group, Milliseconds time) {
  for (; time > 0ms; time -= 100ms) {
    ASSERT_THAT(group.first.run("INCR count"), testing::Not(IsError()));
    group.cluster.advance(100ms);
  }
}

TEST(QuorumLoss, AMemberStoppedWhileItLoadsAFullSyncIsRecovering) {
  Trio group{"--replication-ack quorum --save '3600 1' --repl-backlog-size 16kb"};
  auto& [cluster, primary, slow, absent] = group;
  primary.run("SET balance old");
  slow.run("SAVE");
  group.stop(absent);
  ASSERT_THAT(primary.run("SET balance new"), IsOk());

  slow.file_worker().set_lag(100ms);
  cluster.cut_link(slow);
  cluster.break_link(slow);
  Client writer = primary.connect();
  flood_backlog(writer);
  cluster.advance(100ms);
  cluster.heal();
  const Replica& link = slow.node().components().replica;
  ASSERT_TRUE(cluster.run_until([&] { return link.stage() == Replica::Stage::loading; }));
  group.stop(slow);
  group.stop(primary);

  cluster.restart(slow);
  cluster.restart(absent);
  cluster.advance(3s);
  EXPECT_EQ(slow.number("failover_recovering"), 1);
  EXPECT_EQ(cluster.leader(), nullptr);
  cluster.restart(primary);
  EXPECT_EQ(group.value_of("balance"), "new");
}

TEST(AsyncLoss, MembersBehindTheBoundWaitForTheOldPrimaryEvenAcrossARestart) {
  Trio group{"--appendonly yes"};
  refuse_replicas(group.first);
  write_for(group, 7s);
  EXPECT_EQ(group.second.number("failover_stale"), 1);
  group.first.kill();
  group.cluster.restart(group.second);
  group.cluster.restart(group.third);
  group.cluster.advance(5s);
  EXPECT_EQ(group.cluster.leader(), nullptr);
  EXPECT_THAT(group.second.info("failover_why_no_primary"), HasSubstr("lacks more"));

  group.cluster.restart(group.first);
  EXPECT_EQ(group.value_of("count"), "70");
}

TEST(AsyncLoss, AnOperatorMayAcceptMore) {
  Trio group;
  refuse_replicas(group.first);
  write_for(group, 7s);
  group.first.kill();
  group.cluster.advance(2s);
  ASSERT_EQ(group.cluster.leader(), nullptr);
  EXPECT_THAT(group.second.run("ELECTION FORCE"), IsOk());
  EXPECT_THAT(group.await_primary().run("SET k v"), IsOk());
}

TEST(AsyncLoss, WithinTheBoundOrWithNoneAMemberTakesOver) {
  for (const auto& [bound, alone] : {std::pair{"5000", 3s}, {"0", 7s}}) {
    Trio group{std::string{"--failover-max-loss "} + bound};
    refuse_replicas(group.first);
    write_for(group, alone);
    group.first.kill();
    EXPECT_THAT(group.await_primary().run("GET count"), IsNull());
  }
}

TEST(AsyncLoss, AnIdleGroupIsNeverStale) {
  Trio group;
  group.first.run("SET k v");
  group.cluster.advance(1min);
  group.first.kill();
  EXPECT_THAT(group.await_primary().run("GET k"), IsBulk("v"));
}

TEST(CleanStop, TheOthersWaitForAPrimaryThatCouldNotHandOver) {
  Trio group{"--save '3600 1'"};
  refuse_replicas(group.first);
  write_for(group, 300ms);
  group.stop(group.first);
  group.cluster.advance(5s);
  EXPECT_EQ(group.cluster.leader(), nullptr);
  group.cluster.restart(group.first);
  EXPECT_EQ(group.value_of("count"), "3");
}

TEST(CleanStop, APrimaryWithTheOnlyCopyAndNoFilesStays) {
  Trio group{"--save ''"};
  refuse_replicas(group.first);
  write_for(group, 300ms);
  begin_shutdown(group.first);
  group.cluster.advance(20s);
  ASSERT_TRUE(group.first.running());
  group.first.run("ACL SETUSER default +psync");
  EXPECT_EQ(group.value_of("count"), "3");
}

TEST(CleanStop, ARollingRestartThatWaitsForHealthLosesNothing) {
  Trio group{"--save ''"};
  int written = 0;
  for (Machine* member : {&group.second, &group.third, &group.first}) {
    ASSERT_THAT(group.await_primary().run("INCR count"), IsInteger(++written));
    group.stop(*member);
    group.cluster.advance(1s);
    EXPECT_EQ(group.await_primary().number("failover_members_healthy"), 2);
    group.cluster.restart(*member);
    EXPECT_EQ(member->number("failover_healthy"), 0);
    EXPECT_EQ(group.settled().number("failover_members_healthy"), 3);
  }
  EXPECT_EQ(group.value_of("count"), "3");
}

TEST(SetAside, AnOldPrimaryKeepsTheWritesThatItsSuccessorLacks) {
  Trio group{"--set-aside-keep 2"};
  for (int round = 1; round <= 3; ++round) {
    Machine& primary = group.settled();
    if (&primary != &group.first) group.hand_over(primary, group.first);
    group.cluster.cut_link(group.first);
    group.cluster.break_link(group.first);
    ASSERT_THAT(group.first.run("SET only-here x"), IsOk());
    group.cluster.advance(2s);
    group.cluster.heal();
    EXPECT_EQ(group.value_of("only-here"), "");
    EXPECT_THAT(read_file(group.first, "dump.rdb.set-aside"), HasSubstr("only-here"));
    EXPECT_EQ(group.first.number("set_aside_syncs"), round);
    EXPECT_GT(group.first.number("set_aside_last_bytes"), 0);
    EXPECT_EQ(group.first.number("set_aside_files"), std::min(round, 2));
  }
}

TEST(SetAside, AReplicaThatIsMerelyBehindKeepsNothing) {
  Trio group{"--repl-backlog-size 16kb"};
  group.first.run("SET k v");
  const auto syncs = group.first.number("sync_full");
  group.cluster.cut_link(group.second);
  group.cluster.break_link(group.second);
  Client writer = group.first.connect();
  flood_backlog(writer);
  group.cluster.advance(100ms);
  group.cluster.heal();
  ASSERT_EQ(group.settled().number("sync_full"), syncs + 1);
  EXPECT_EQ(group.second.number("set_aside_syncs"), 0);
}

}  // namespace
}  // namespace mayfly
