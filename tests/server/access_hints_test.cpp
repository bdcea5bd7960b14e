// Replicas know which keys are in use, from snapshots and from reports outside the stream.

#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

const std::string kLru = "--maxmemory-policy allkeys-lru";

void read_one_of_two(Cluster& cluster) {
  cluster.primary().run("MSET hot x cold x");
  cluster.advance(100s);
  cluster.primary().run("GET hot");
  cluster.advance(300ms);
}

TEST(AccessHints, ReachAChainOfReplicasOutsideTheStream) {
  Cluster cluster{{.replicas = 2, .chained = true, .flags = kLru}};
  read_one_of_two(cluster);
  EXPECT_THAT(cluster.replica(1).run("OBJECT IDLETIME hot"), IsBetween(0, 1));
  EXPECT_THAT(cluster.replica(1).run("OBJECT IDLETIME cold"), IsBetween(99, 101));
  EXPECT_THAT(cluster.primary().take_stream(),
              testing::Not(testing::Contains(testing::HasSubstr("GET"))));
}

TEST(AccessHints, ComeWithAFullSyncAndSurviveARestart) {
  Cluster cluster{{.flags = kLru}};
  read_one_of_two(cluster);
  cluster.primary().run("SAVE");
  cluster.restart(cluster.primary());
  Machine& replica = cluster.add("--replicaof " + cluster.primary().host_and_port());
  cluster.advance(300ms);
  EXPECT_THAT(replica.run("OBJECT IDLETIME hot"), IsBetween(0, 2));
  EXPECT_THAT(replica.run("OBJECT IDLETIME cold"), IsBetween(98, 102));
}

TEST(AccessHints, ComeBackAfterABreakToAReplicaThatMustLogIn) {
  Cluster cluster{{.replicas = 1, .flags = kLru}};
  cluster.replica(0).run("CONFIG SET masterauth secret");
  cluster.primary().run("CONFIG SET requirepass secret");
  cluster.break_link(cluster.replica(0));
  read_one_of_two(cluster);
  EXPECT_THAT(cluster.replica(0).run("OBJECT IDLETIME hot"), IsBetween(0, 1));
}

TEST(AccessHints, AreAskedForOnceOfAPrimaryThatRefuses) {
  Cluster cluster{{.replicas = 1}};
  cluster.primary().run("ACL SETUSER default -warmth");
  cluster.replica(0).run("CONFIG SET maxmemory-policy allkeys-lru");
  read_one_of_two(cluster);
  EXPECT_THAT(cluster.replica(0).run("OBJECT IDLETIME hot"), IsBetween(99, 101));
  EXPECT_EQ(cluster.replica(0).info("master_link_status"), "up");
  EXPECT_EQ(cluster.primary().number("total_error_replies"), 1);
}

TEST(AccessHints, CostNothingUnderAPolicyThatIgnoresUse) {
  Cluster cluster{{.replicas = 1}};
  read_one_of_two(cluster);
  EXPECT_EQ(cluster.primary().number("warmth_bytes_sent"), 0);
}

TEST(AccessHints, AreNotQueuedWithoutLimitForAListenerThatDoesNotRead) {
  Cluster cluster{{.flags = kLru}};
  Client listener = cluster.primary().connect();
  EXPECT_THAT(listener.run("WARMTH 2"), IsError("ERR unsupported"));
  EXPECT_THAT(listener.run("WARMTH 1"), IsOk());
  listener.set_reading(false);
  const std::string key(30'000, 'k');
  cluster.primary().run({"SET", key, "x"});
  for (int i = 0; i < 100; ++i) {
    cluster.advance(2s);
    cluster.primary().run({"GET", key});
  }
  EXPECT_THAT(cluster.primary().number("warmth_bytes_sent"),
              testing::AllOf(testing::Gt(200'000), testing::Lt(1'000'000)));
}

}  // namespace
}  // namespace mayfly
