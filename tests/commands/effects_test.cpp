// What commands add to the stream, and how they wake blocked clients and break a WATCH.
#include <fmt/core.h>

#include <string>

#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Commands : public testing::Test {
 protected:
  std::int64_t in(std::int64_t ms) { return unix_ms(node.clock().now()) + ms; }
  void block(Client& client, std::string_view line) {
    client.send(line);
    ASSERT_FALSE(client.poll());
  }

  Cluster cluster{{.replicas = 1, .flags = "--active-expire-mode off"}};
  Machine& node = cluster.primary();
};

TEST_F(Commands, LogDeadlinesAsAbsoluteTimes) {
  node.run("SET k v");
  EXPECT_THAT(node.effects_of("SETEX k 2 v"),
              ElementsAre(fmt::format("SET k v PXAT {}", in(2000))));
  EXPECT_THAT(node.effects_of("EXPIRE k 3 GT"),
              ElementsAre(fmt::format("PEXPIREAT k {}", in(3000))));
  EXPECT_THAT(node.effects_of("GETEX k PX 7"), ElementsAre(fmt::format("PEXPIREAT k {}", in(7))));
  EXPECT_THAT(node.effects_of("EXPIRE k -1"), ElementsAre("DEL k"));
}

TEST_F(Commands, LogNothingForAWriteThatChangesNothing) {
  for (const char* line :
       {"SADD s a", "ZADD z 1 a", "HSET h f v", "RPUSH l a", "SETBIT b 0 1", "PFADD p a"}) {
    EXPECT_THAT(node.effects_of(line), testing::Contains(line));
  }
  for (const char* line : {"SADD s a", "SREM s b", "ZADD z 1 a", "ZREM z b", "HDEL h g",
                           "HGETDEL h FIELDS 1 g", "HEXPIRE h 1 XX FIELDS 1 f", "LREM l 0 b",
                           "SETBIT b 0 1", "BITFIELD b SET u1 0 1", "PFADD p a", "PFCOUNT p",
                           "DEL absent", "INCR s", "SETNX s v", "LPOP absent", "PERSIST s"}) {
    EXPECT_THAT(node.effects_of(line), IsEmpty()) << line;
  }
}

TEST_F(Commands, LogTheOutcomeOfWhatIsRandomOrRounded) {
  node.run("SADD s a b c");
  const std::string popped = node.run("SPOP s").text;
  EXPECT_THAT(node.take_stream(), testing::Contains("SREM s " + popped));
  EXPECT_THAT(node.effects_of("INCRBYFLOAT f 0.5"), ElementsAre("SET f 0.5 KEEPTTL"));
}

TEST_F(Commands, LogTheDelOfAnExpiredKeyBeforeTheirOwnEffect) {
  node.run("SET n 41 PX 10");
  cluster.advance(10ms);
  EXPECT_THAT(node.run("PTTL n"), IsInteger(0));
  cluster.advance(1ms);
  EXPECT_THAT(node.effects_of("INCR n"), ElementsAre("DEL n", "INCR n"));
}

TEST_F(Commands, LogTheDelOfAnExpiredDestinationBeforeTheOutcome) {
  node.run("MSET a 3 b 1");
  node.run("ZADD z 1 m");
  for (const char* line :
       {"BITOP DIFF to a b", "ZUNIONSTORE to 1 z AGGREGATE COUNT", "SORT z ALPHA STORE to"}) {
    node.run("SET to old PX 10");
    cluster.advance(20ms);
    EXPECT_EQ(node.effects_of(line).at(0), "DEL to") << line;
    cluster.settle();
    EXPECT_THAT(cluster.replica(0).run("EXISTS to"), IsInteger(1)) << line;
  }
}

TEST_F(Commands, ReplicateABitfieldThatFailsButLengthensItsString) {
  EXPECT_THAT(node.run("BITFIELD b OVERFLOW FAIL INCRBY u2 100 9"), IsArray({IsNull()}));
  EXPECT_THAT(node.run("BITFIELD b OVERFLOW FAIL INCRBY u2 200 9"), IsArray({IsNull()}));
  cluster.settle();
  EXPECT_THAT(cluster.replica(0).run("STRLEN b"), IsInteger(26));
}

TEST_F(Commands, RefuseWhatWouldTakeAbsurdMemory) {
  for (const auto* line : {"SADD s a", "HSET h f v", "ZADD z 1 a", "SETRANGE long 100000 x"}) {
    node.run(line);
  }
  for (const auto* line :
       {"SRANDMEMBER s -9000000000000000000", "HRANDFIELD h -4000000000 WITHVALUES",
        "ZRANDMEMBER z -4000000000", "SETBIT t 4294967296 1", "SETRANGE t 536870912 x",
        "BITFIELD t SET u8 #9223372036854775807 1", "LCS long long", "ZUNION 4000000000 z",
        "HSETEX h FIELDS 4611686018427387904 f v"}) {
    EXPECT_THAT(node.run(line), IsError("ERR")) << line;
  }
  EXPECT_THAT(node.run("EXISTS t"), IsInteger(0));
}

TEST_F(Commands, ServeBlockedClientsInTheOrderThatTheyCame) {
  Client first = node.connect();
  Client second = node.connect();
  Client third = node.connect();
  block(first, "BRPOP other queue 0");
  block(second, "BLMOVE queue done LEFT LEFT 0");
  block(third, "BLPOP queue 0");
  node.run("SET selects_the_database v");
  EXPECT_THAT(node.effects_of("RPUSH queue a b"),
              ElementsAre("RPUSH queue a b", "RPOP queue", "LMOVE queue done LEFT LEFT"));
  EXPECT_THAT(first.await(), IsStrings({"queue", "b"}));
  EXPECT_THAT(second.await(), IsBulk("a"));
  EXPECT_FALSE(third.poll());
}

TEST_F(Commands, WakeABlockedClientOnlyWithWhatATransactionLeaves) {
  Client waiter = node.connect();
  block(waiter, "BLPOP queue 1");
  for (const auto* line : {"MULTI", "RPUSH queue a", "DEL queue", "EXEC"}) node.run(line);
  cluster.advance(999ms);
  EXPECT_FALSE(waiter.poll());
  cluster.advance(2ms);
  EXPECT_THAT(waiter.poll(), testing::Optional(IsNull()));
}

TEST_F(Commands, AbortATransactionWhoseWatchedKeyExpiredUnreaped) {
  node.run("SET k v PX 10");
  node.run("WATCH k");
  cluster.advance(11ms);
  node.run("MULTI");
  EXPECT_THAT(node.run("EXEC"), IsNull());

  node.run("WATCH k");  // It was gone already.
  node.run("MULTI");
  EXPECT_THAT(node.run("EXEC"), IsArray({}));
}

TEST_F(Commands, AbortATransactionWhoseWatchedKeyWasEvicted) {
  node.run("SET k v");
  node.run("WATCH k");
  node.run("CONFIG SET maxmemory-policy allkeys-lru maxmemory 1");
  ASSERT_TRUE(cluster.run_until([&] { return node.number("evicted_keys") == 1; }));
  node.run("CONFIG SET maxmemory 0");
  node.run("MULTI");
  EXPECT_THAT(node.run("EXEC"), IsNull());
}

}  // namespace
}  // namespace mayfly
