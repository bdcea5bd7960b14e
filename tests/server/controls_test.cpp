// WAIT, CLIENT PAUSE, `min-replicas-to-write`, FAILOVER and REPLICAOF, outside a failover group.
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

TEST(Wait, CountsTheReplicasThatHoldTheClientsWrites) {
  Cluster cluster{{.replicas = 2}};
  cluster.cut_link(cluster.replica(1));
  Client client = cluster.primary().connect();
  client.run("SET a 1");
  EXPECT_THAT(client.run("WAIT 1 0"), IsInteger(1));
  EXPECT_THAT(client.run("WAIT 2 100"), IsInteger(1));

  client.send("WAIT 2 0");
  cluster.advance(1s);
  EXPECT_FALSE(client.poll());
  cluster.heal();
  EXPECT_THAT(client.await(), IsInteger(2));
}

TEST(Pause, HoldsWritesAndHidesExpiredKeysWithoutDeletingThem) {
  Cluster cluster{{.replicas = 1}};
  Machine& primary = cluster.primary();
  primary.run("SET brief x PX 100");
  primary.take_stream();
  primary.run("CLIENT PAUSE 1000 WRITE");
  Client writer = primary.connect();
  writer.send("SET a 1");

  cluster.advance(999ms);
  EXPECT_FALSE(writer.poll());
  EXPECT_THAT(primary.run("GET brief"), IsNull());
  EXPECT_THAT(primary.take_stream(), testing::IsEmpty());

  cluster.advance(1ms);
  EXPECT_THAT(writer.poll(), testing::Optional(IsOk()));
  cluster.settle();
  EXPECT_THAT(cluster.replica(0).run("KEYS *"), IsStrings({"a"}));
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(1));
}

TEST(MinReplicas, RefusesWritesWhileTooFewAreCurrent) {
  Cluster cluster{{.replicas = 1, .flags = "--min-replicas-to-write 1 --min-replicas-max-lag 2"}};
  EXPECT_THAT(cluster.primary().run("SET a 1"), IsOk());
  cluster.cut_link(cluster.replica(0));
  cluster.advance(4s);
  EXPECT_THAT(cluster.primary().run("SET a 2"), IsError("NOREPLICAS"));
  EXPECT_THAT(cluster.primary().run("GET a"), IsBulk("1"));
  cluster.heal();
  EXPECT_THAT(cluster.primary().run("SET a 2"), IsOk());
}

TEST(PlannedFailover, WaitsForTheSuccessorAndLosesNothing) {
  Cluster cluster{{.replicas = 1}};
  Machine& successor = cluster.replica(0);
  cluster.cut_link(successor);
  cluster.primary().run("SET a 1");
  EXPECT_THAT(cluster.primary().run("FAILOVER TO " + successor.host_and_port()), IsOk());
  Client late = cluster.primary().connect();
  late.send("SET b 1");
  cluster.advance(1s);
  EXPECT_EQ(cluster.primary().info("master_failover_state"), "waiting-for-sync");

  cluster.heal();
  EXPECT_THAT(late.await(), IsError("READONLY"));
  EXPECT_THAT(successor.run("INCR a"), IsInteger(2));
  cluster.settle();
  EXPECT_THAT(cluster.primary().run("GET a"), IsBulk("2"));
  EXPECT_EQ(successor.number("sync_full"), 0);
}

TEST(PlannedFailover, LetsWritesGoOnWhenItsTimeIsUp) {
  Cluster cluster{{.replicas = 1}};
  cluster.cut_link(cluster.replica(0));
  cluster.primary().run("SET a 1");
  cluster.primary().run("FAILOVER TIMEOUT 500");
  EXPECT_THAT(cluster.primary().run("SET a 2"), IsOk());
  EXPECT_EQ(cluster.primary().info("master_failover_state"), "no-failover");
  EXPECT_EQ(cluster.primary().info("role"), "master");
}

TEST(Demotion, ReleasesBlockedClients) {
  Cluster cluster;
  Client waiter = cluster.primary().connect();
  waiter.send("BLPOP queue 0");
  cluster.primary().run("REPLICAOF " + cluster.add().host_and_port());
  EXPECT_THAT(waiter.await(), IsError("UNBLOCKED"));
}

TEST(Demotion, AWriteThatWasStillHeldGetsNoReply) {
  Cluster cluster{{.replicas = 1, .flags = "--appendonly yes"}};
  cluster.primary().aof_worker().set_lag(1s);
  Client writer = cluster.primary().connect();
  writer.send("SET k v");
  ASSERT_FALSE(writer.poll());
  cluster.primary().run("REPLICAOF " + cluster.replica(0).host_and_port());
  EXPECT_THAT(writer.await(), IsError("CLOSED"));
}

}  // namespace
}  // namespace mayfly
