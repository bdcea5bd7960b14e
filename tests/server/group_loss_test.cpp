// What a group may lose when members are stopped, fall behind, or cannot follow their primary.
#include <cstdlib>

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

TEST(QuorumLoss, APrimaryThatIsCutOffShowsNothingOutOfDate) {
  Trio group{"--replication-ack quorum"};
  group.first.run("SET balance old");
  group.cluster.cut_link(group.first);
  group.cluster.advance(2s);
  ASSERT_THAT(group.await_primary().run("SET balance new"), IsOk());
  EXPECT_THAT(group.first.run("GET balance"), IsError("MASTERDOWN"));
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

TEST(AsyncLoss, NoLeaseRestsOnAMemberThatCannotRecordHowFarBehindItIs) {
  Trio group;
  group.third.kill();
  group.second.set_disk_full(true);
  refuse_replicas(group.first);
  write_for(group, 4s);
  group.cluster.advance(3s);
  EXPECT_THAT(group.first.run("SET k v"), IsError("READONLY"));
  group.second.set_disk_full(false);
  EXPECT_THAT(group.await_primary().run("SET k v"), IsOk());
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
  Trio group{"--save '3600 1' --failover-max-loss 0"};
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

TEST(CleanStop, APrimaryWithTheOnlyCopyStaysForMembersThatHaveFallenSilent) {
  Trio group{"--save ''"};
  group.cluster.cut_link(group.first);
  group.cluster.break_link(group.first);
  group.second.set_frozen(true);
  write_for(group, 200ms);
  begin_shutdown(group.first);
  group.cluster.advance(20s);
  ASSERT_TRUE(group.first.running());
  Client operators = group.first.connect();
  operators.send("SHUTDOWN NOSAVE");
  EXPECT_TRUE(group.cluster.run_until([&] { return !group.first.running(); }));
}

TEST(CleanStop, ThoseWhoStopFirstAndStartFirstLoseNothing) {
  for (const bool linked : {true, false}) {
    Trio group{"--appendonly yes"};
    if (!linked) refuse_replicas(group.first);
    begin_shutdown(group.second);
    begin_shutdown(group.third);
    int acknowledged = 0;
    for (int i = 0; i < 100; ++i) {
      if (!group.first.run("INCR count").is_error()) ++acknowledged;
      group.cluster.advance(i < 10 ? 0ms : 10ms);
    }
    group.stop(group.first);
    group.cluster.restart(group.second);
    group.cluster.restart(group.third);
    group.cluster.advance(3s);
    if (linked) {
      EXPECT_NE(group.cluster.leader(), nullptr);
    }
    group.cluster.restart(group.first);
    EXPECT_GE(std::atoi(group.value_of("count").c_str()), acknowledged);
  }
}

TEST(CleanStop, TheLastReplicaToLeaveRemembersWhatItLacks) {
  Trio group{"--appendonly yes --failover-max-loss 0"};
  refuse_replicas(group.first);
  write_for(group, 300ms);
  for (Machine* member : {&group.second, &group.third, &group.first}) group.stop(*member);
  group.cluster.restart(group.second);
  group.cluster.restart(group.third);
  group.cluster.advance(3s);
  group.cluster.restart(group.first);
  EXPECT_EQ(group.value_of("count"), "3");
}

TEST(CleanStop, AHandoverPassesOverAMemberThatHasJustGone) {
  for (const bool crashes : {true, false}) {
    Trio group;
    group.second.run("CONFIG SET replica-priority 1");
    group.cluster.advance(200ms);
    crashes ? group.second.kill() : group.stop(group.second);
    group.cluster.advance(1ms);
    group.first.run("FAILOVER");
    group.cluster.advance(100ms);
    EXPECT_EQ(group.cluster.leader(), &group.third);
  }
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

TEST(SetAside, AReplicaThatMissedSeveralElectionsAndRestartsKeepsNothing) {
  Trio group{"--appendonly yes"};
  group.first.run("SET k v");
  group.stop(group.third);
  for (int round = 0; round < 2; ++round) {
    group.hand_over(group.first, group.second);
    group.stop(group.first);
    group.cluster.restart(group.first);
    if (&group.await_primary() == &group.second) {
      group.cluster.advance(500ms);
      group.hand_over(group.second, group.first);
    }
    group.cluster.advance(500ms);
  }
  const auto syncs = group.first.number("sync_full");
  group.cluster.restart(group.third);
  ASSERT_EQ(group.settled().number("sync_full"), syncs + 1);
  EXPECT_EQ(group.third.number("set_aside_syncs"), 0);
}

TEST(SetAside, ALostFlushIsCountedThoughItLeavesNothingToSave) {
  Trio group;
  group.first.run("SET k v");
  group.cluster.advance(100ms);
  group.cluster.cut_link(group.first);
  group.cluster.break_link(group.first);
  ASSERT_THAT(group.first.run("FLUSHALL"), IsOk());
  group.cluster.advance(2s);
  group.cluster.heal();
  EXPECT_EQ(group.value_of("k"), "v");
  EXPECT_EQ(group.first.number("set_aside_syncs"), 1);
  EXPECT_EQ(read_file(group.first, "dump.rdb.set-aside"), "");
}

}  // namespace
}  // namespace mayfly
