// Members that join and leave a running group, and a lone node that founds one.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "replication/election/ballot.h"
#include "tests/disks/memory_folder.h"
#include "tests/support/members.h"
#include "tests/support/replies.h"
#include "tests/support/trio.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

constexpr char kSafe[] = "--appendonly yes --replication-ack quorum";

ReplyValue change(Machine& primary, std::string_view verb, const Machine& member) {
  return primary.run({"ELECTION", verb, member.address().text()});
}

bool settles_with(Cluster& cluster, Machine& primary, std::size_t voters) {
  return cluster.run_until([&] {
    const election::GroupStatus status = status_of(primary);
    return status.roster_settled && status.roster.voters() == voters &&
           status.roster.newcomers.none();
  });
}

Machine& add_fourth(Trio& group) {
  Machine& newcomer = group.cluster.add_newcomer({&group.second});
  EXPECT_THAT(change(group.first, "ADD", newcomer), IsOk());
  EXPECT_TRUE(settles_with(group.cluster, group.first, 4));
  return newcomer;
}

TEST(Members, ANewcomerWaitsAndGetsNoVoteUntilItHasTheData) {
  Trio group{kSafe};
  auto& [cluster, primary, second, third] = group;
  primary.run("SET k v");
  const std::int64_t term = primary.number("failover_term");
  Machine& newcomer = cluster.add_newcomer({&second});
  cluster.advance(5s);
  EXPECT_THAT(newcomer.info("failover_why_no_primary"), HasSubstr("mayflyctl member add"));
  EXPECT_THAT(newcomer.run("GET k"), IsError("MASTERDOWN"));

  primary.run("ACL SETUSER default -psync");
  ASSERT_THAT(change(primary, "ADD", newcomer), IsOk());
  cluster.advance(5s);
  EXPECT_EQ(primary.number("failover_voters"), 3);
  EXPECT_THAT(newcomer.info("failover_faults"), HasSubstr("no-vote"));

  primary.run("ACL SETUSER default +psync");
  ASSERT_TRUE(settles_with(cluster, primary, 4));
  EXPECT_EQ(newcomer.run("GET k").text, "v");
  EXPECT_EQ(primary.number("failover_term"), term);
  EXPECT_EQ(primary.number("sync_partial_ok") + primary.number("sync_full"), 3);
}

TEST(Members, ANewcomersAcknowledgementCommitsNothing) {
  Trio group{kSafe};
  auto& [cluster, primary, second, third] = group;
  // The roster cannot settle, so the newcomer stays without a vote.
  second.ballot_worker().set_stalled(true);
  third.ballot_worker().set_stalled(true);
  Machine& newcomer = cluster.add_newcomer({&second});
  ASSERT_THAT(change(primary, "ADD", newcomer), IsOk());
  ASSERT_TRUE(cluster.run_until([&] { return is_intact(newcomer); }));
  second.set_busy(true);
  third.set_busy(true);
  Client writer = primary.connect();
  writer.send("SET k v");
  cluster.advance(1s);
  EXPECT_EQ(newcomer.run("GET k").text, "v");
  EXPECT_FALSE(writer.take());
}

TEST(Members, TheRosterOutlastsRestartsWithTheOldFlags) {
  Trio group{kSafe};
  auto& [cluster, first, second, third] = group;
  Machine& fourth = add_fourth(group);
  ASSERT_THAT(change(first, "REMOVE", third), IsOk());
  ASSERT_TRUE(settles_with(cluster, first, 3));
  first.run("SET k v");
  cluster.advance(1s);
  for (Machine* member : {&first, &second, &third, &fourth}) member->kill();
  for (Machine* member : {&second, &third, &fourth}) cluster.restart(*member);
  EXPECT_EQ(group.await_primary().run("GET k").text, "v");
  EXPECT_EQ(third.number("failover_removed"), 1);
}

TEST(Members, ARemovedMemberServesNothingAndDisturbsNobody) {
  Trio group{"--appendonly yes"};
  auto& [cluster, primary, second, removed] = group;
  add_fourth(group);
  primary.run("SET k v");
  const std::int64_t term = primary.number("failover_term");
  removed.kill();
  ASSERT_THAT(change(primary, "REMOVE", removed), IsOk());
  ASSERT_TRUE(settles_with(cluster, primary, 3));

  cluster.restart(removed);
  Client client = removed.connect();
  cluster.advance(3s);
  EXPECT_FALSE(client.connected());
  EXPECT_THAT(removed.run("GET k"), IsError("MASTERDOWN"));
  EXPECT_THAT(removed.run("SET k w").text, HasSubstr("was removed"));
  EXPECT_THAT(removed.run("SENTINEL masters"), IsError("ERR"));
  EXPECT_THAT(removed.run("ELECTION FORCE"), IsError("ERR"));
  EXPECT_EQ(primary.number("failover_term"), term);

  ASSERT_THAT(change(primary, "ADD", removed), IsOk());
  ASSERT_TRUE(settles_with(cluster, primary, 4));
  EXPECT_EQ(removed.run("GET k").text, "v");
}

TEST(Members, AChangeThatCannotBeMadeIsRefused) {
  Trio group{kSafe};
  auto& [cluster, primary, second, dead] = group;
  dead.kill();
  cluster.advance(1s);
  EXPECT_THAT(change(primary, "REMOVE", second).text, HasSubstr("too few working members"));
  EXPECT_THAT(change(primary, "REMOVE", primary).text, HasSubstr("must hand over"));
  EXPECT_THAT(change(primary, "ADD", second).text, HasSubstr("a member already"));
  EXPECT_THAT(primary.run("ELECTION REMOVE nobody:1").text, HasSubstr("is not one of"));
  EXPECT_THAT(primary.run("ELECTION ADD nobody").text, HasSubstr("is not HOST:PORT"));
  EXPECT_THAT(change(second, "REMOVE", dead), IsError("TRYAGAIN"));
  EXPECT_THAT(change(primary, "REMOVE", dead), IsOk());
}

TEST(Members, TheNextChangeWaitsUntilAMajorityHasSavedTheLast) {
  Trio group{kSafe};
  auto& [cluster, primary, second, third] = group;
  second.ballot_worker().set_stalled(true);
  third.ballot_worker().set_stalled(true);
  ASSERT_THAT(primary.run("ELECTION ADD 10.0.1.1:6379"), IsOk());
  cluster.advance(1s);
  EXPECT_THAT(primary.run("SET k v"), IsOk());
  EXPECT_THAT(primary.run("ELECTION ADD 10.0.1.2:6379"), IsError("TRYAGAIN"));
}

TEST(Members, TheNextChangeWaitsUntilAMajorityHoldsWhatWasCommitted) {
  Trio group{kSafe};
  auto& [cluster, primary, second, behind] = group;
  Machine& fourth = add_fourth(group);
  Machine& fifth = cluster.add_newcomer({&second});
  ASSERT_THAT(change(primary, "ADD", fifth), IsOk());
  ASSERT_TRUE(settles_with(cluster, primary, 5));
  behind.set_busy(true);
  fourth.set_busy(true);
  ASSERT_THAT(primary.run("SET k v"), IsOk());
  ASSERT_THAT(change(primary, "REMOVE", second), IsOk());
  cluster.advance(1s);
  EXPECT_THAT(change(primary, "REMOVE", fifth), IsError("TRYAGAIN"));
  behind.set_busy(false);
  EXPECT_TRUE(settles_with(cluster, primary, 4));
}

TEST(Members, AChangeThatReachedNobodyIsUndoneByTheNextLeader) {
  Trio group{kSafe};
  auto& [cluster, old, second, third] = group;
  cluster.cut_link(old);
  cluster.break_link(old);
  ASSERT_THAT(change(old, "REMOVE", third), IsOk());
  cluster.advance(2s);
  cluster.heal();
  group.settled();
  EXPECT_EQ(old.number("failover_voters"), 3);
  EXPECT_EQ(third.number("failover_removed"), 0);
}

TEST(Members, AnEmptyReplacementWithTheFirstFlagsLearnsTheRoster) {
  Trio group{kSafe};
  auto& [cluster, primary, second, third] = group;
  add_fourth(group);
  second.kill();
  second.wipe_disk();
  cluster.restart(second);
  ASSERT_TRUE(cluster.run_until([&] { return is_intact(group.second); }));
  EXPECT_EQ(second.number("failover_voters"), 4);
}

TEST(Members, FlagsThatNameThePresentRosterAreNoEdit) {
  Trio group{kSafe};
  auto& [cluster, first, second, third] = group;
  Machine& fourth = add_fourth(group);
  cluster.advance(1s);
  first.kill();
  cluster.restart(second, fmt::format("--failover-peers '{}'", status_of(fourth).roster.text()));
  EXPECT_TRUE(is_intact(second));
  EXPECT_THAT(group.await_primary().run("SET k v"), IsOk());
}

TEST(Members, FlagsThatNameAnEarlierRosterAreNoEdit) {
  Trio group{kSafe};
  auto& [cluster, first, second, third] = group;
  Machine& fourth = add_fourth(group);
  const std::string four = first.run("CONFIG GET failover-peers").items.at(1).text;
  EXPECT_EQ(four, status_of(first).roster.text());
  ASSERT_THAT(change(first, "REMOVE", third), IsOk());
  ASSERT_TRUE(settles_with(cluster, first, 3));
  cluster.advance(1s);
  third.kill();
  for (Machine* member : {&first, &second, &fourth}) {
    cluster.restart(*member, fmt::format("--failover-peers '{}'", four));
  }
  EXPECT_THAT(group.await_primary().run("SET k v"), IsOk());
}

TEST(Members, AFounderThatListsOnlyItselfAndLostItsFilesHearsTheGroupFirst) {
  Cluster cluster{{.members = 1, .flags = kSafe}};
  Machine& founder = cluster.machine(0);
  founder.run("SET k v");
  for (const std::size_t voters : {2U, 3U}) {
    ASSERT_THAT(change(founder, "ADD", cluster.add_newcomer({&founder})), IsOk());
    ASSERT_TRUE(settles_with(cluster, founder, voters));
  }
  founder.kill();
  founder.wipe_disk();
  cluster.cut_link(founder);
  cluster.restart(founder);
  cluster.advance(200ms);
  cluster.heal();
  ASSERT_TRUE(cluster.run_until([&] { return cluster.has_settled_group(); }));
  EXPECT_EQ(founder.run("GET k").text, "v");
}

TEST(Members, ASurvivorWithoutItsBallotStartsAfreshWithItsData) {
  Cluster cluster{{.members = 1, .flags = kSafe}};
  Machine& survivor = cluster.machine(0);
  Machine& lost = cluster.add_newcomer({&survivor});
  ASSERT_THAT(change(survivor, "ADD", lost), IsOk());
  ASSERT_TRUE(settles_with(cluster, survivor, 2));
  ASSERT_THAT(survivor.run("SET k v"), IsOk());
  lost.kill();
  survivor.kill();
  ASSERT_TRUE(survivor.folder().remove(election::kBallotFile));
  cluster.restart(survivor);
  ASSERT_TRUE(cluster.run_until([&] { return cluster.leader() != nullptr; }));
  EXPECT_EQ(survivor.run("GET k").text, "v");
}

TEST(Members, ALoneNodeFoundsAGroupAndKeepsItsClientsAndReplicas) {
  Cluster cluster{{.replicas = 1, .flags = "--appendonly yes"}};
  Machine& founder = cluster.primary();
  Client writer = founder.connect();
  Client blocked = founder.connect();
  blocked.send("BLPOP queue 0");
  writer.run("SET old 1");
  EXPECT_THAT(change(cluster.replica(0), "FOUND", cluster.replica(0)), IsError("ERR Only a"));
  founder.ballot_worker().set_lag(50ms);
  ASSERT_THAT(change(founder, "FOUND", founder), IsOk());
  EXPECT_THAT(writer.run("RPUSH queue job"), IsInteger(1));
  cluster.advance(1s);
  EXPECT_THAT(blocked.take(), testing::Optional(IsStrings({"queue", "job"})));
  EXPECT_EQ(founder.number("sync_full") + founder.number("sync_partial_ok"), 1);

  Machine& second = cluster.add_newcomer({&founder});
  Machine& third = cluster.add_newcomer({&founder});
  for (const std::size_t voters : {2U, 3U}) {
    ASSERT_THAT(change(founder, "ADD", voters == 2 ? second : third), IsOk());
    ASSERT_TRUE(settles_with(cluster, founder, voters));
    EXPECT_THAT(writer.run("SET new 2"), IsOk());
  }
  cluster.advance(100ms);
  founder.kill();
  ASSERT_TRUE(cluster.run_until([&] { return cluster.leader() != nullptr; }));
  EXPECT_THAT(cluster.leader()->run("MGET old new"), IsStrings({"1", "2"}));
  cluster.restart(founder);
  EXPECT_THAT(founder.run("SET stray x"), IsError("READONLY"));
  EXPECT_EQ(founder.number("failover_voters"), 3);
}

TEST(Members, ANodeThatCouldNotLeadOrWriteItsBallotStaysAlone) {
  Cluster cluster{{.flags = "--replica-priority 0"}};
  Machine& lone = cluster.primary();
  EXPECT_THAT(change(lone, "FOUND", lone).text, HasSubstr("replica-priority 0"));
  lone.run("CONFIG SET replica-priority 100");
  lone.set_disk_full(true);
  EXPECT_THAT(change(lone, "FOUND", lone), IsError("ERR"));
  EXPECT_THAT(lone.run("SET k v"), IsOk());
  EXPECT_EQ(lone.number("failover_enabled"), 0);
}

}  // namespace
}  // namespace mayfly
