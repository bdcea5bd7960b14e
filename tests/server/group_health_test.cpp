// A member is healthy only if it could take over now, and one that would do harm is chosen last.
#include "tests/support/members.h"
#include "tests/support/replies.h"
#include "tests/support/trio.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

// As the member itself says, once it has had time to notice.
std::string faults_after(Trio& group, Machine& member, std::string_view line) {
  EXPECT_THAT(member.run(line), IsOk());
  group.cluster.advance(500ms);
  return member.info("failover_faults");
}

TEST(MemberHealth, NamesOtherSettingsAndUsersUntilTheyAreTheSame) {
  Trio group;
  EXPECT_EQ(group.first.number("failover_members_healthy"), 3);
  EXPECT_EQ(faults_after(group, group.second, "CONFIG SET maxmemory 5mb"), "other-settings");
  EXPECT_EQ(group.first.number("failover_members_healthy"), 2);
  EXPECT_EQ(faults_after(group, group.second, "CONFIG SET maxmemory 0 hz 20"), "");

  group.first.run("ACL SETUSER shop on >a >b +get");
  EXPECT_EQ(faults_after(group, group.second, "ACL SETUSER shop on >a +get"), "other-users");
  EXPECT_EQ(faults_after(group, group.third, "ACL SETUSER shop on >b >a +get"), "");
}

TEST(MemberHealth, AForgottenMasterauthShowsBeforeAnyFailover) {
  Trio group{"--masteruser link --masterauth old --user link on '>old' +@all"};
  ASSERT_EQ(group.first.number("failover_members_healthy"), 3);
  for (Machine* member : {&group.first, &group.second, &group.third}) {
    EXPECT_THAT(faults_after(group, *member, "ACL SETUSER link resetpass >new"),
                HasSubstr("cannot-log-in"));
  }
  EXPECT_THAT(group.first.run("ELECTION LOGINS").items.at(1).text, HasSubstr("WRONGPASS"));
  EXPECT_EQ(faults_after(group, group.first, "CONFIG SET masterauth new"), "");
  EXPECT_EQ(group.first.run("ELECTION LOGINS").items.at(1).text, "OK");
}

TEST(MemberHealth, APrimaryWithAFullDiskHandsOver) {
  Trio group{"--save '3600 1'"};
  group.first.run("SET k v");
  group.first.set_disk_full(true);
  group.first.run("BGSAVE");
  group.cluster.advance(2s);
  Machine& successor = group.await_primary();
  EXPECT_NE(&successor, &group.first);
  EXPECT_THAT(successor.run("APPEND k w"), IsInteger(2));
  EXPECT_THAT(group.first.info("failover_faults"), HasSubstr("cannot-write"));
}

TEST(MemberHealth, AScriptThatTheSettingsAllowDeposesNobody) {
  Trio group{"--busy-reply-threshold 10000"};
  const auto term = group.first.number("failover_term");
  group.first.set_busy(true);
  group.cluster.advance(8s);
  group.first.set_busy(false);
  EXPECT_THAT(group.first.run("SET k v"), IsOk());
  EXPECT_EQ(group.first.number("failover_term"), term);
}

class OddMember : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Mistakes, OddMember,
                         testing::Values("CONFIG SET maxmemory 100kb", "ACL DELUSER shop",
                                         "CONFIG SET replication-ack async"));

TEST_P(OddMember, IsChosenLastWhateverItsPriority) {
  for (const bool crashes : {true, false}) {
    Trio group{"--replication-ack quorum --user shop on nopass +get"};
    group.first.run({"SET", "page", std::string(200'000, 'x')});
    group.second.run("CONFIG SET replica-priority 1");
    group.second.run(GetParam());
    group.cluster.advance(1s);
    crashes ? group.first.kill() : group.stop(group.first);
    EXPECT_EQ(&group.await_primary(), &group.third);
  }
}

TEST(WrongClock, OneMemberAnHourAheadExpiresNothingAsReplicaOrPrimary) {
  Trio group;
  group.first.run("SET session x EX 1800");
  group.second.clock().jump_wall(1h);
  group.cluster.advance(1s);
  EXPECT_THAT(group.second.run("TTL session"), IsBetween(1790, 1800));
  EXPECT_EQ(group.second.info("failover_faults"), "wrong-clock");
  EXPECT_NEAR(group.second.number("clock_skew_ms"), 3'600'000, 100);

  group.hand_over(group.first, group.second);
  group.second.run("SET lock x EX 30");
  group.third.kill();
  group.cluster.advance(2s);
  EXPECT_THAT(group.second.run("TTL session"), IsBetween(1790, 1800));
  EXPECT_THAT(group.first.run("TTL lock"), IsBetween(25, 30));
}

TEST(WrongClock, APlainReplicaGoesByItsPrimarys) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("SET session x EX 60");
  cluster.replica(0).clock().jump_wall(1h);
  cluster.restart(cluster.replica(0));
  cluster.advance(1s);
  EXPECT_THAT(cluster.replica(0).run("GET session"), IsBulk("x"));
  cluster.cut_link(cluster.replica(0));
  cluster.advance(60s);
  EXPECT_THAT(cluster.replica(0).run("GET session"), IsNull());
}

TEST(ReplicaWithNoVote, MovesToAnotherMemberWhenItsOwnIsDown) {
  Trio group;
  Machine& follower = group.cluster.add("--replicaof " + group.first.host_and_port());
  group.cluster.advance(2s);
  group.first.kill();
  Machine& primary = group.await_primary();
  primary.run("SET since 1");
  ASSERT_TRUE(group.cluster.catches_up(follower, primary));
  EXPECT_THAT(follower.run("GET since"), IsBulk("1"));
}

}  // namespace
}  // namespace mayfly
