// Data from elsewhere, or from the past, never outvotes a group's own.
#include <fmt/core.h>

#include "tests/support/members.h"
#include "tests/support/replies.h"
#include "tests/support/trio.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

constexpr char kLogged[] = "--replication-ack quorum --appendonly yes";

std::string list_of(std::initializer_list<const Machine*> members) {
  std::string names;
  for (const Machine* member : members) names += ' ' + member->address().text();
  return fmt::format("--failover-peers '{}'", names.substr(1));
}

void stop_all(Trio& group) {
  for (Machine* member : {&group.third, &group.second, &group.first}) group.stop(*member);
}

void start_all(Trio& group) {
  for (Machine* member : {&group.third, &group.second, &group.first})
    group.cluster.restart(*member);
}

class AfterForce : public testing::TestWithParam<int> {};
// With one missed election, the forced one reuses the absent member's term.
INSTANTIATE_TEST_SUITE_P(MissedElections, AfterForce, testing::Values(1, 2));

TEST_P(AfterForce, TheAbsentMemberErasesNothingAndKeepsWhatItHeld) {
  Trio group{kLogged};
  Machine& behind = group.third;
  group.stop(behind);
  Machine* absent = &group.first;
  Machine* dead = &group.second;
  for (int missed = 0; missed < GetParam(); ++missed) {
    group.hand_over(*absent, *dead);
    std::swap(absent, dead);
  }
  ASSERT_THAT(absent->run({"SET", "unseen", std::string(5000, 'x')}), IsOk());
  absent->set_frozen(true);
  dead->kill();
  dead->wipe_disk();
  group.cluster.restart(*dead);
  group.cluster.restart(behind);
  group.cluster.advance(1s);
  ASSERT_THAT(behind.run("ELECTION FORCE"), IsOk());
  group.cluster.advance(2s);
  ASSERT_THAT(behind.run("SET since 1"), IsOk());

  absent->set_frozen(false);
  group.cluster.advance(1s);
  EXPECT_EQ(group.value_of("since"), "1");
  EXPECT_THAT(read_file(*absent, "dump.rdb.set-aside"), HasSubstr("unseen"));
  EXPECT_LE(group.settled().number("sync_full"), 2);
}

TEST(Identity, AnotherGroupsDumpOutvotesNobody) {
  Trio group{kLogged};
  group.first.run("SET balance ours");
  stop_all(group);
  const LogPosition far{Term{1}, Offset{1 << 30}, {GroupId{7}, Incarnation{1ULL << 60}}};
  replace_data(group.third, dump_ending_at(far));
  start_all(group);
  EXPECT_EQ(group.value_of("balance"), "ours");
  EXPECT_EQ(group.value_of("foreign"), "");
  EXPECT_THAT(read_file(group.third, "dump.rdb.set-aside"), HasSubstr("foreign"));
}

TEST(Identity, AMemberThatWasWrittenToAloneOutvotesNobody) {
  Trio group{kLogged};
  auto& [cluster, first, second, strayed] = group;
  group.stop(strayed);
  ASSERT_THAT(first.run("SET balance ours"), IsOk());
  cluster.restart(strayed, "--failover-peers '' --failover-self '' --replication-ack async");
  ASSERT_THAT(strayed.run({"SET", "stray", std::string(5000, 'x')}), IsOk());
  group.stop(strayed);
  first.kill();
  cluster.restart(strayed,
                  fmt::format("{} {} --failover-self {}", kLogged,
                              list_of({&first, &second, &strayed}), strayed.address().text()));
  cluster.advance(2s);
  cluster.restart(first);
  EXPECT_EQ(group.value_of("balance"), "ours");
  EXPECT_THAT(read_file(strayed, "dump.rdb.set-aside"), HasSubstr("stray"));
}

TEST(Identity, ADiskThatWasRolledBackIsNoticedByTheOthers) {
  Trio group{"--replication-ack quorum --save '3600 1'"};
  auto& [cluster, primary, rolled_back, behind] = group;
  primary.run("SET balance old");
  group.stop(rolled_back);
  const std::string dump = read_file(rolled_back, "dump.rdb");
  const std::string ballot = read_file(rolled_back, "election.ballot");
  cluster.restart(rolled_back);
  ASSERT_EQ(&group.settled(), &primary);
  primary.run("ACL SETUSER default -psync");
  cluster.break_link(behind);
  ASSERT_THAT(primary.run("SET balance new"), IsOk());
  cluster.advance(1s);

  primary.set_frozen(true);
  rolled_back.kill();
  write_file(rolled_back, "dump.rdb", dump);
  write_file(rolled_back, "election.ballot", ballot);
  cluster.restart(rolled_back);
  cluster.advance(3s);
  EXPECT_EQ(rolled_back.number("failover_recovering"), 1);
  primary.set_frozen(false);
  primary.run("ACL SETUSER default +psync");
  EXPECT_EQ(group.value_of("balance"), "new");
}

TEST(Identity, AnAbandonedAofLosesToALaterDump) {
  Trio group{"--appendonly yes --save '3600 1'"};
  group.first.run("SET balance old");
  for (Machine* member : {&group.first, &group.second, &group.third}) {
    ASSERT_THAT(member->run("CONFIG SET appendonly no"), IsOk());
  }
  group.cluster.advance(1s);
  group.hand_over(group.first, group.second);
  group.hand_over(group.second, group.first);
  group.first.run("SET balance new");
  group.settled();
  stop_all(group);
  start_all(group);
  EXPECT_EQ(group.value_of("balance"), "new");
}

TEST(Identity, AReplicasDumpThatSkippedAnExpiredKeyKeepsItsRank) {
  Trio group{"--save ''"};
  group.first.run("SET balance old");
  group.first.run("SAVE");
  group.first.run("SET balance new");
  group.first.run("SET brief x PX 100");
  group.cluster.advance(20ms);
  group.first.kill();
  group.cluster.advance(100ms);
  ASSERT_THAT(group.second.run("SAVE"), IsOk());
  EXPECT_THAT(read_file(group.second, "dump.rdb"), testing::Not(HasSubstr("brief")));
  group.second.kill();
  group.third.kill();
  start_all(group);
  EXPECT_EQ(group.value_of("balance"), "new");
}

TEST(Identity, ALoneNodesDataSeedsANewGroup) {
  Trio group;
  for (Machine* member : {&group.first, &group.second, &group.third}) {
    member->kill();
    member->wipe_disk();
  }
  replace_data(group.second, dump_ending_at({}));
  start_all(group);
  EXPECT_EQ(group.value_of("foreign"), "x");
}

TEST(Roster, EditingItOnSomeMembersMakesNoSecondPrimaryAndOnAllOfThemWorks) {
  Cluster cluster{{.members = 5, .flags = kLogged}};
  ASSERT_THAT(cluster.leader()->run("SET k v"), IsOk());
  std::vector<Machine*> rest;
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    if (&cluster.machine(i) != cluster.leader()) rest.push_back(&cluster.machine(i));
  }
  Machine& old = *cluster.leader();
  const std::string three = list_of({rest[0], rest[1], rest[2]});
  cluster.restart(*rest[0], three);
  cluster.restart(*rest[1], three);
  cluster.advance(5s);
  EXPECT_THAT(old.run("SET lock x NX"), IsOk());
  EXPECT_THAT(rest[0]->run("SET lock y NX"), IsError("READONLY"));
  EXPECT_THAT(rest[1]->run("SET lock y NX"), IsError("READONLY"));

  old.kill();
  rest[3]->kill();
  cluster.restart(*rest[2], three);
  ASSERT_TRUE(cluster.run_until([&] { return cluster.leader() != nullptr; }));
  EXPECT_THAT(cluster.leader()->run("MGET k lock"), IsStrings({"v", "x"}));
}

TEST(Roster, AMemberThatListsOnlyItselfLeadsOnlyOutOfEarshotAndNeverOutranksTheGroup) {
  Trio group{kLogged};
  auto& [cluster, first, second, alone] = group;
  cluster.restart(alone, list_of({&alone}));
  cluster.advance(3s);
  EXPECT_THAT(alone.run("SET stray x"), IsError("READONLY"));

  cluster.cut_link(alone);
  cluster.advance(3s);
  ASSERT_THAT(alone.run("SET stray x"), IsOk());
  ASSERT_THAT(first.run("SET balance ours"), IsOk());
  cluster.restart(alone, list_of({&first, &second, &alone}));
  cluster.heal();
  cluster.advance(3s);
  EXPECT_EQ(group.value_of("balance"), "ours");
  EXPECT_THAT(read_file(alone, "dump.rdb.set-aside"), HasSubstr("stray"));
}

TEST(Roster, AnEditedMinorityWaitsUntilTheOldMajorityHasStopped) {
  Cluster cluster{{.members = 7, .flags = kLogged}};
  const auto member = [&](std::size_t i) { return &cluster.machine(i); };
  for (std::size_t i = 0; i < 3; ++i) {
    cluster.restart(*member(i), list_of({member(0), member(1), member(2)}));
  }
  cluster.advance(5s);
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_THAT(member(i)->run("SET lock x NX"), IsError("READONLY"));
  }
  EXPECT_THAT(member(0)->info("failover_why_no_primary"), HasSubstr("still running"));

  for (std::size_t i = 3; i < cluster.size(); ++i) member(i)->kill();
  ASSERT_TRUE(cluster.run_until([&] { return cluster.leader() != nullptr; }));
  EXPECT_THAT(cluster.leader()->run("SET lock x NX"), IsOk());
}

}  // namespace
}  // namespace mayfly
