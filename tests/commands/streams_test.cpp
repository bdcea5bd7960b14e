// What the comparison with Redis cannot show: effects, waiting, time, and changes of role.
#include <fmt/core.h>

#include <string>

#include "tests/disks/memory_folder.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Streams : public testing::Test {
 protected:
  Streams() {
    for (int n = 1; n <= 5; ++n) node.run(fmt::format("XADD s {} f {}", n, n));
    node.run("XGROUP CREATE s g 0");
    node.run("XGROUP CREATECONSUMER s g c");
  }

  std::int64_t now() { return unix_ms(node.clock().now()); }
  void block(Client& client, std::string_view line) {
    client.send(line);
    ASSERT_FALSE(client.poll());
  }
  // The reply that comes with no time passing.
  static std::string polled(Client& client) {
    const auto reply = client.poll();
    return reply ? text_of(*reply) : "nothing";
  }

  Cluster cluster{{.replicas = 1, .flags = "--stream-node-max-entries 2"}};
  Machine& node = cluster.primary();
  Client reader = node.connect();
};

TEST_F(Streams, LogIdsAndTrimsAsTheirOutcomes) {
  EXPECT_THAT(node.effects_of("XADD s NOMKSTREAM MINID ~ 4 LIMIT 9 5-* f v"),
              ElementsAre("XADD s MAXLEN 4 5-1 f v"));
  EXPECT_THAT(node.effects_of("XTRIM s MAXLEN ~ 3"), IsEmpty());
  EXPECT_THAT(node.effects_of("XTRIM s MAXLEN ~ 1"), ElementsAre("XTRIM s MAXLEN 2"));
  EXPECT_THAT(node.effects_of("XADD s * f v"), ElementsAre(fmt::format("XADD s {}-0 f v", now())));
}

TEST_F(Streams, GiveRisingIdsWhenTheClockIsBehind) {
  const std::int64_t ahead = now() + 5000;
  node.run(fmt::format("XSETID s {}-7", ahead));
  EXPECT_THAT(node.run("XADD s * f v"), IsBulk(fmt::format("{}-8", ahead)));
}

TEST_F(Streams, LogDeliveriesAndClaimsAsTheirOutcomes) {
  const auto claim = [&](std::string_view consumer, std::string_view ids, int deliveries) {
    return fmt::format("XCLAIM s g {} 0 {} TIME {} RETRYCOUNT {} FORCE JUSTID", consumer, ids,
                       now(), deliveries);
  };
  EXPECT_THAT(
      node.effects_of("XREADGROUP GROUP g c COUNT 2 STREAMS s >"),
      ElementsAre("MULTI", claim("c", "1-0 2-0", 1), "XGROUP SETID s g 2-0 ENTRIESREAD 2", "EXEC"));
  EXPECT_THAT(node.effects_of("XREADGROUP GROUP g c STREAMS s 1"),
              ElementsAre(claim("c", "2-0", 2)));
  EXPECT_THAT(node.effects_of("XREADGROUP GROUP g c STREAMS s 2"), IsEmpty());
  EXPECT_THAT(node.effects_of("XCLAIM s g c 100 1 2"), IsEmpty());
  cluster.advance(100ms);
  node.run("XDEL s 1");
  EXPECT_THAT(node.effects_of("XAUTOCLAIM s g d 100 0"),
              ElementsAre("MULTI", "XGROUP CREATECONSUMER s g d", claim("d", "2-0", 3),
                          "XACK s g 1-0", "EXEC"));
}

TEST_F(Streams, ServeABlockedReadOnAReplicaAtOnce) {
  cluster.settle();
  Client follower = cluster.replica(0).connect();
  block(follower, "XREAD BLOCK 0 STREAMS other s $ $");
  node.run("XDEL s 5");
  EXPECT_EQ(polled(follower), "nothing");
  node.run("XADD s 6 f v");
  EXPECT_EQ(polled(follower), R"([["s", [["6-0", ["f", "v"]]]]])");
}

TEST_F(Streams, GiveEachNewEntryToOneWaitingConsumerInTurn) {
  node.run("XGROUP SETID s g $");
  Client second = node.connect();
  block(reader, "XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
  block(second, "XREADGROUP GROUP g d BLOCK 500 STREAMS s >");
  node.run("XADD s 6 f v");
  EXPECT_THAT(polled(reader), HasSubstr("6-0"));
  cluster.advance(499ms);
  EXPECT_EQ(polled(second), "nothing");
  cluster.advance(1ms);
  EXPECT_EQ(polled(second), "null");
}

TEST_F(Streams, FailAWaitingConsumerWhoseGroupGoesButLeaveAPlainReaderWaiting) {
  Client plain = node.connect();
  block(plain, "XREAD BLOCK 0 STREAMS s $");
  const std::pair<std::string_view, std::string_view> kEnds[] = {
      {"XGROUP DESTROY s g", "NOGROUP"}, {"DEL s", "NOGROUP"},       {"RENAME s t", "NOGROUP"},
      {"FLUSHALL", "NOGROUP"},           {"PEXPIRE s 1", "NOGROUP"}, {"SET s v", "WRONGTYPE"}};
  for (const auto& [line, error] : kEnds) {
    node.run("XGROUP CREATE s g $ MKSTREAM");
    node.run("XGROUP SETID s g $");
    block(reader, "XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
    EXPECT_EQ(node.number("total_blocking_keys_on_nokey"), 1);
    node.run(line);
    cluster.advance(5ms);
    EXPECT_THAT(polled(reader), HasSubstr(std::string{error})) << line;
  }
  EXPECT_EQ(polled(plain), "nothing");
  EXPECT_THAT(node.run(fmt::format("REPLICAOF {}", cluster.add().host_and_port())), IsOk());
  EXPECT_THAT(plain.await(), IsError("UNBLOCKED"));
}

TEST_F(Streams, WakeAClaimingConsumerWhenAnEntryIsIdleOrReleased) {
  node.run("XREADGROUP GROUP g c STREAMS s >");
  cluster.advance(300ms);
  block(reader, "XREADGROUP GROUP g d COUNT 1 BLOCK 0 CLAIM 1000 STREAMS s >");
  cluster.advance(699ms);
  EXPECT_EQ(polled(reader), "nothing");
  cluster.advance(1ms);
  EXPECT_EQ(polled(reader), R"([["s", [["1-0", ["f", "1"], 1000, 1]]]])");

  block(reader, "XREADGROUP GROUP g d BLOCK 0 CLAIM 9000 STREAMS s >");
  node.run("XNACK s g FAIL IDS 1 4");
  EXPECT_THAT(polled(reader), HasSubstr("4-0"));
}

TEST_F(Streams, DoNotWaitInATransactionOrFailAWatchForBookkeeping) {
  reader.run("WATCH s");
  node.run("XREADGROUP GROUP g c STREAMS s >");
  node.run("XACK s g 1");
  reader.run("MULTI");
  reader.run("XREAD BLOCK 0 STREAMS s $");
  EXPECT_THAT(reader.run("EXEC"), IsArray({IsNull()}));
}

TEST_F(Streams, KeepTheirGroupsAndProducersThroughAPromotion) {
  const ReplyValue id = node.run("XADD s IDMP p m * f v");
  node.run("XREADGROUP GROUP g c COUNT 3 STREAMS s >");
  cluster.advance(40ms);
  node.run("XREADGROUP GROUP g c STREAMS s 2");
  node.run("XNACK s g SILENT IDS 1 1");
  cluster.settle();
  node.kill();
  Machine& successor = cluster.replica(0);
  successor.run("REPLICAOF NO ONE");
  EXPECT_EQ(text_of(successor.run("XPENDING s g - + 9")),
            R"([["1-0", "", -1, 0], ["2-0", "c", 40, 1], ["3-0", "c", 0, 2]])");
  EXPECT_EQ(text_of(successor.run("XREADGROUP GROUP g c COUNT 1 STREAMS s >")),
            R"([["s", [["4-0", ["f", "4"]]]]])");
  EXPECT_THAT(successor.run("XADD s IDMP p m * f v"), IsBulk(id.text));
  cluster.advance(100s);
  EXPECT_NE(successor.run("XADD s IDMP p m * f v").text, id.text);
}

TEST_F(Streams, AreCopiedWithTheirGroupsAndThenChangeApart) {
  node.run("XREADGROUP GROUP g c COUNT 2 STREAMS s >");
  node.run("COPY s t");
  const std::string before = text_of(node.run("XINFO STREAM s FULL"));
  EXPECT_EQ(text_of(node.run("XINFO STREAM t FULL")), before);
  for (const char* line : {"XADD t 6 f v", "XDEL t 3", "XACK t g 1", "XTRIM t MAXLEN 4"}) {
    node.run(line);
  }
  EXPECT_EQ(text_of(node.run("XINFO STREAM s FULL")), before);
}

TEST_F(Streams, AreSavedInTheOldestVersionThatHoldsThem) {
  const auto signature = [&] {
    node.run("SAVE");
    return *(*node.folder().open("dump.rdb"))->read(0, 9);
  };
  EXPECT_EQ(signature(), "REDIS0011");
  node.run("XNACK s g FAIL IDS 1 1 FORCE");
  node.run("RENAME s t");
  EXPECT_EQ(signature(), "REDIS0014");
  node.run("XACK t g 1");
  EXPECT_EQ(signature(), "REDIS0011");
  node.run("SET t v");
  EXPECT_EQ(signature(), "REDIS0009");
}

TEST_F(Streams, AreEvictedAndFreedInTheBackground) {
  node.run("CONFIG SET maxmemory-policy allkeys-lru");
  node.run({"XADD", "s", "*", "f", std::string(1 << 20, 'v')});
  EXPECT_THAT(node.run("MEMORY USAGE s"), IsBetween(1 << 20, 3 << 19));
  node.run("CONFIG SET maxmemory 500kb");
  cluster.advance(200ms);
  EXPECT_EQ(node.number("evicted_keys"), 1);
  EXPECT_EQ(node.number("lazyfreed_objects"), 1);
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(0));
}

}  // namespace
}  // namespace mayfly
