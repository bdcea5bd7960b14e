// DEBUG, the reports for people, and the commands that only have to answer.
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

TEST(Debug, IsOffUnlessAllowedAtTheStart) {
  Cluster cluster;
  EXPECT_THAT(cluster.primary().run("DEBUG RELOAD").text, HasSubstr("enable-debug-command"));
  EXPECT_THAT(cluster.primary().run("CONFIG SET enable-debug-command yes"), IsError("ERR"));
}

TEST(Debug, StopsActiveExpiryAndShowsTheKeyThatStays) {
  Cluster cluster{{.flags = "--enable-debug-command yes"}};
  Machine& node = cluster.primary();
  EXPECT_THAT(node.run("DEBUG SET-ACTIVE-EXPIRE 0"), IsOk());
  node.run("SET k hello PX 10");
  cluster.advance(1s);
  EXPECT_THAT(node.run("DEBUG OBJECT k").text, HasSubstr("encoding:embstr serializedlength:6 "));
  EXPECT_THAT(node.run("DEBUG SET-ACTIVE-EXPIRE 1"), IsOk());
  cluster.advance(1s);
  EXPECT_THAT(node.run("DEBUG OBJECT k"), IsError("ERR"));
  EXPECT_THAT(node.run("DEBUG SEGFAULT"), IsError("ERR"));
}

TEST(Debug, ReloadOnAReplicaKeepsAnExpiredKeyForTheStream) {
  Cluster cluster{{.replicas = 1, .flags = "--enable-debug-command yes"}};
  Machine& replica = cluster.replica(0);
  cluster.primary().run("RPUSH list a b");
  cluster.primary().run("SET k v PX 100");
  cluster.settle();
  cluster.cut_link(replica);
  cluster.primary().run("PERSIST k");
  cluster.advance(200ms);
  EXPECT_THAT(replica.run("DEBUG RELOAD"), IsOk());
  EXPECT_THAT(cluster.primary().run("DEBUG RELOAD"), IsOk());
  cluster.heal();
  for (Machine* node : {&cluster.primary(), &replica}) {
    EXPECT_THAT(node->run("GET k"), IsBulk("v"));
    EXPECT_THAT(node->run("LRANGE list 0 -1"), IsStrings({"a", "b"}));
  }
  EXPECT_EQ(cluster.primary().number("sync_full"), 1);
}

TEST(Info, CountsPausedClientsAsBlocked) {
  Cluster cluster;
  Client writer = cluster.primary().connect();
  cluster.primary().run("CLIENT PAUSE 1000 WRITE");
  writer.send("SET k v");
  cluster.settle();
  EXPECT_EQ(cluster.primary().number("blocked_clients"), 1);
  EXPECT_THAT(writer.await(), IsOk());
  EXPECT_EQ(cluster.primary().number("blocked_clients"), 0);
}

TEST(Memory, DoctorAndInfoNoticeAFullNodeThatMayNotEvict) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run("SETRANGE k 100000 x");
  EXPECT_THAT(node.run("MEMORY DOCTOR").text, testing::Not(HasSubstr("writes are refused")));
  node.run("CONFIG SET maxmemory 50kb maxmemory-policy noeviction");
  cluster.advance(2s);
  EXPECT_THAT(node.run("MEMORY DOCTOR").text, HasSubstr("writes are refused"));
  EXPECT_THAT(node.run("MEMORY MALLOC-STATS").text, HasSubstr("Keys and values"));
  node.run("DEL k");
  EXPECT_THAT(node.run("MEMORY PURGE"), IsOk());
  cluster.advance(1s);
  EXPECT_EQ(node.number("current_eviction_exceeded_time"), 0);
  EXPECT_NEAR(static_cast<double>(node.number("total_eviction_exceeded_time")), 2000, 200);
}

TEST(Standalone, AnswersWhatClientsAskAboutClustersAndModules) {
  Cluster cluster;
  Machine& node = cluster.primary();
  EXPECT_THAT(node.run("READONLY"), IsOk());
  EXPECT_THAT(node.run("READWRITE"), IsOk());
  EXPECT_THAT(node.run("CLUSTER SLOTS").text, HasSubstr("cluster support disabled"));
  EXPECT_THAT(node.run("MODULE LIST"), IsStrings({}));
  EXPECT_THAT(node.run("MODULE LOAD x.so"), IsError("ERR"));
  EXPECT_THAT(node.run("PFSELFTEST"), IsOk());
}

TEST(Lolwut, GivesTheVersionAndLimitsItsSize) {
  Cluster cluster;
  EXPECT_THAT(cluster.primary().run("LOLWUT").text, HasSubstr("Redis ver. 7.4"));
  EXPECT_LT(cluster.primary().run("LOLWUT VERSION 5 99999999 99999999").text.size(), 50'000U);
}

}  // namespace
}  // namespace mayfly
