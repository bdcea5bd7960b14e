// Complete groups go through one fault at a time. Every time here is simulated.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/replication/election_group.h"

namespace mayfly::election {
namespace {

using testing::HasSubstr;

// A group that has elected member 0, unless the priorities say otherwise, and is in step.
struct Running : SimulatedGroup {
  explicit Running(std::size_t members = 3, std::uint64_t seed = 1,
                   std::vector<std::uint32_t> priorities = {1})
      : SimulatedGroup{members, seed} {
    for (MemberId id = 0; id < priorities.size(); ++id)
      (*this)[id].profile.priority = priorities[id];
    start_all();
    EXPECT_TRUE(commit_a_write());
    EXPECT_TRUE(run_until([&] { return converged(); }));
    run_for(500ms + 1ms * (seed % 100));
  }
  ~Running() { EXPECT_EQ(breach(), ""); }

  Duration downtime() {
    const Duration began = now();
    EXPECT_TRUE(commit_a_write());
    return now() - began;
  }

  void hand_over(const HandoverRequest& request) {
    ASSERT_TRUE((*this)[0].election->hand_over(request));
    step(0);
  }
};

TEST(Failover, GroupsOfEverySizeElectInOneTermAndKeepIt) {
  for (std::size_t size = 1; size <= kMaxMembers; ++size) {
    Running group{size};
    group.run_for(3s);
    for (MemberId id = 0; id < size; ++id) {
      EXPECT_EQ(group.status(id).primary, 0U) << size;
      EXPECT_EQ(group.status(id).term, Term{1}) << size;
    }
  }
}

TEST(Failover, AKilledPrimaryIsReplacedInOneRoundSoonAfterTheTimeout) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Running group{seed % 3 == 0 ? 5U : 3U, seed};
    group.crash(0);
    EXPECT_LT(group.downtime(), 450ms) << seed;
    EXPECT_EQ(group.status(1).term, Term{2}) << seed;
  }
}

TEST(Failover, TheMostAdvancedWinsWhateverThePriorities) {
  Running group{3, 1, {1, 2, 3}};
  group[1].unreachable_data = true;
  ASSERT_TRUE(group.commit_a_write());
  group.crash(0);
  group[1].unreachable_data = false;
  EXPECT_LT(group.downtime(), 450ms);
  EXPECT_EQ(group.primary(), 2U);
}

TEST(Failover, APrimaryThatRestartsEmptyWipesNobody) {
  for (const Loss loss : {Loss::data, Loss::everything}) {
    Running group;
    group.crash(0, loss);
    group.start(0);
    EXPECT_LT(group.downtime(), 500ms);
    EXPECT_NE(group.primary(), 0U);
    EXPECT_TRUE(group.run_until([&] { return group.converged(); }));
  }
}

TEST(Failover, AnIsolatedPrimaryLosesItsLeaseAndRejoinsAsAReplica) {
  Running group;
  group.isolate(0);
  group.run_for(360ms);
  EXPECT_EQ(group.primary(), std::nullopt);
  ASSERT_TRUE(group.commit_a_write());
  group.run_for(200ms);
  EXPECT_EQ(group.status(0).why_no_primary,
            "no majority: 1 of 3 members in contact, 2 needed; not heard from: n1:1, n2:1");
  group.heal();
  ASSERT_TRUE(group.run_until([&] { return group.converged(); }));
  EXPECT_EQ(group.status(0).term, Term{2});
}

TEST(Failover, APrimaryThatCannotHearStepsDown) {
  Running group;
  group.cut(1, 0);
  group.cut(2, 0);
  EXPECT_LT(group.downtime(), 700ms);
  EXPECT_NE(group.primary(), 0U);
}

TEST(Failover, AMemberThatCannotHearThePrimaryDoesNotDeposeIt) {
  Running group;
  group.cut(0, 2);
  group.run_for(3s);
  group.heal();
  group.run_for(1s);
  EXPECT_EQ(group.status(2).term, Term{1});
}

TEST(Failover, ABusyPrimaryStaysAndAStalledOneResigns) {
  Running group;
  group[0].busy_until = group.now() + 10s;
  group.run_for(4800ms);
  EXPECT_EQ(group.primary(), 0U);
  EXPECT_LT(group.downtime(), 500ms);
  EXPECT_NE(group.primary(), 0U);
}

TEST(Failover, BusyReplicasVoteWithoutTheirKeyspaceThreads) {
  Running group;
  group[1].busy_until = group[2].busy_until = group.now() + 3s;
  group.crash(0);
  EXPECT_TRUE(group.run_until([&] { return group.primary().has_value(); }, 500ms));
}

TEST(Failover, DisksSlowerThanTheTimeoutStillElect) {
  Running group;
  group.conditions.max_sync = 1500ms;
  group.crash(0);
  EXPECT_TRUE(group.commit_a_write(30s));
}

TEST(Failover, PriorityZeroCampaignsOnlyToPassOnWhatNobodyElseHolds) {
  Running level{3, 1, {1, 0, 100}};
  level.crash(0);
  ASSERT_TRUE(level.commit_a_write());
  EXPECT_EQ(level.status(2).term, Term{2});

  Running ahead{3, 1, {1, 0, 100}};
  ahead[2].unreachable_data = true;
  ASSERT_TRUE(ahead.commit_a_write());
  ahead.crash(0);
  ahead.run_for(1s);
  EXPECT_THAT(ahead.status(2).why_no_primary, HasSubstr("n1:1 has the latest data but priority 0"));
  ahead[2].unreachable_data = false;
  ASSERT_TRUE(ahead.commit_a_write());
  EXPECT_EQ(ahead.primary(), 2U);
}

TEST(Handover, IsQuickAndKeepsEveryEntry) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Running group{seed % 2 == 0 ? 3U : 5U, seed};
    const auto log = group[0].log;
    group.hand_over({.successor = 2});
    EXPECT_LT(group.downtime(), 30ms);
    EXPECT_EQ(group.primary(), 2U);
    EXPECT_TRUE(std::equal(log.begin(), log.end(), group.committed().begin()));
    group.run_for(10ms);
    EXPECT_EQ(group.status(0).handover, HandoverState::done);
  }
}

TEST(Handover, WaitsForALaggingSuccessorUntilAbortedOrOutOfTime) {
  Running group;
  group[2].unreachable_data = true;
  ASSERT_TRUE(group.commit_a_write());
  group.hand_over({.successor = 2});
  EXPECT_FALSE(group.commit_a_write(1s));
  EXPECT_FALSE(group[0].election->hand_over({}));
  ASSERT_TRUE(group[0].election->abort_handover());
  EXPECT_TRUE(group.commit_a_write());

  group.hand_over({.successor = 2, .deadline = group.clock(0) + 200ms});
  EXPECT_TRUE(group.commit_a_write());
  EXPECT_EQ(group.status(0).handover, HandoverState::failed);
  EXPECT_EQ(group.status(0).term, Term{1});
}

TEST(Handover, CannotBeAbortedOnceTheSuccessorIsTold) {
  Running group;
  group.hand_over({.successor = 2});
  ASSERT_TRUE(group.run_until([&] { return !group.primary(); }));
  group.crash(2);
  EXPECT_THAT(group[0].election->abort_handover().error().message, HasSubstr("too late"));
  ASSERT_TRUE(group.commit_a_write());
  EXPECT_GT(group.status(0).term, Term{1});
  EXPECT_EQ(group.status(0).handover, HandoverState::failed);
}

TEST(Handover, ByForceCannotElectASuccessorThatLacksCommittedWrites) {
  Running group;
  group[2].unreachable_data = true;
  ASSERT_TRUE(group.commit_a_write());
  group.hand_over({.successor = 2, .deadline = group.clock(0) + 50ms, .force = true});
  ASSERT_TRUE(group.commit_a_write());
  EXPECT_GT(group.status(0).term, Term{1});
  EXPECT_NE(group.primary(), 2U);
}

TEST(Handover, NeedsAPrimaryAndAnEligibleSuccessor) {
  Running group{3, 1, {1, 0, 100}};
  EXPECT_FALSE(group[2].election->hand_over({}));
  for (const MemberId unfit : {0U, 1U, 9U}) EXPECT_FALSE(group[0].election->hand_over({unfit}));
  EXPECT_FALSE(group[0].election->hand_over({.successor = 2, .force = true}));
  EXPECT_FALSE(group[0].election->abort_handover());
}

TEST(Recovery, AFirstStartWaitsForEveryMemberOrAnOperator) {
  SimulatedGroup group{3, 1};
  group.start(0);
  group.run_for(1s);
  EXPECT_FALSE(group[0].election->force());
  group.start(1);
  EXPECT_FALSE(group.commit_a_write(3s));
  EXPECT_THAT(group.status(0).why_no_primary, HasSubstr("waiting for n2:1, or for an operator"));
  ASSERT_TRUE(group[1].election->force());
  EXPECT_TRUE(group.commit_a_write());
  EXPECT_FALSE(group[*group.primary()].election->force());
}

TEST(Recovery, AnEmptyMemberDoesNotHelpALaggardWin) {
  Running group;
  group[2].unreachable_data = true;
  ASSERT_TRUE(group.commit_a_write());
  group.crash(0);
  group.crash(1, Loss::data);
  group.start(1);
  group[2].unreachable_data = false;
  EXPECT_FALSE(group.commit_a_write(3s));
  group.start(0);
  ASSERT_TRUE(group.commit_a_write());
  EXPECT_EQ(group.primary(), 0U);
}

TEST(Recovery, ForceElectsTheMostAdvancedNotTheOneTold) {
  Running group;
  group.crash(0);
  group.crash(1, Loss::everything);
  group.start(1);
  EXPECT_FALSE(group.commit_a_write(2s));
  ASSERT_TRUE(group[1].election->force());
  ASSERT_TRUE(group.commit_a_write());
  EXPECT_EQ(group.primary(), 2U);
}

TEST(Recovery, APrimaryLosesItsLeaseButStaysWhileAllItsReplicasRecover) {
  Running group;
  for (const MemberId id : {1U, 2U}) {
    group.crash(id, Loss::data);
    group[id].unreachable_data = true;
    group.start(id);
  }
  group.run_for(2s);
  EXPECT_EQ(group.primary(), std::nullopt);
  EXPECT_THAT(group.status(0).why_no_primary, HasSubstr("no lease until more members recover"));
  group[1].unreachable_data = false;
  ASSERT_TRUE(group.commit_a_write());
  EXPECT_EQ(group.status(0).term, Term{1});
}

TEST(Recovery, MembersAreReplacedOneAtATime) {
  Running group;
  for (const MemberId id : {2U, 1U, 0U}) {
    group.crash(id, Loss::everything);
    group.start(id);
    EXPECT_LT(group.downtime(), id == 0 ? 500ms : 110ms);
    ASSERT_TRUE(group.run_until([&] { return group.converged(); }));
  }
}

}  // namespace
}  // namespace mayfly::election
