// A client that tracks hears of every way in which a key that it read stops being so.
#include <fmt/format.h>

#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kEverything = "(all)";

void track(Client& client, std::string_view options = {}) {
  client.run("HELLO 3");
  ASSERT_THAT(client.run(fmt::format("CLIENT TRACKING ON {}", options)), IsOk());
}

// The keys of the invalidations that have come, with no time passing.
std::vector<std::string> invalidated(Client& client) {
  std::vector<std::string> keys;
  while (const auto message = client.poll()) {
    EXPECT_THAT(text_of(*message), testing::HasSubstr("invalidate"));
    if (message->items.empty()) break;
    const ReplyValue& named = message->items.back();
    if (named.kind == ReplyValue::Kind::null) keys.emplace_back(kEverything);
    for (const auto& key : named.items) keys.push_back(key.text);
  }
  return keys;
}

class ClientTracking : public testing::Test {
 protected:
  Cluster cluster{{.replicas = 1}};
  Machine& node = cluster.primary();
  Client reader = node.connect();
};

TEST_F(ClientTracking, TellsOnceOfAKeyThatWasRead) {
  track(reader);
  reader.run("MGET a b");
  node.run("MSET a 1 c 1");
  node.run("SET a 2");
  EXPECT_THAT(invalidated(reader), ElementsAre("a"));
  reader.run("GET a");
  node.run("RENAME a b");
  EXPECT_THAT(invalidated(reader), ElementsAre("a", "b"));
  EXPECT_EQ(node.number("tracking_total_keys"), 0);
}

TEST_F(ClientTracking, TellsOfExpiryEvictionFlushesAndSwaps) {
  track(reader, "NOLOOP");
  node.run("SET brief 1 PX 100");
  node.run("SET victim 1");
  reader.run("MGET brief victim");
  cluster.advance(100ms);
  EXPECT_THAT(invalidated(reader), IsEmpty());
  cluster.advance(2ms);
  EXPECT_THAT(invalidated(reader), ElementsAre("brief"));
  node.run("CONFIG SET maxmemory-policy allkeys-lru maxmemory 1");
  EXPECT_THAT(invalidated(reader), ElementsAre("victim"));
  for (const char* command : {"FLUSHALL", "FLUSHDB", "SWAPDB 0 1"}) {
    node.run(command);
    EXPECT_THAT(invalidated(reader), ElementsAre(kEverything)) << command;
  }
}

TEST_F(ClientTracking, AReplicaTellsOfItsPrimarysWritesAndOfDeadlinesWithNoLink) {
  Client near = cluster.replica(0).connect();
  track(near);
  node.run("SET brief 1 PX 100");
  cluster.settle();
  near.run("MGET brief other");
  node.run("SET other 1");
  EXPECT_THAT(invalidated(near), ElementsAre("other"));
  cluster.cut_link(cluster.replica(0));
  cluster.advance(102ms);
  EXPECT_THAT(invalidated(near), ElementsAre("brief"));
}

TEST_F(ClientTracking, AFullSyncInvalidatesEvenWhatWasMissing) {
  node.run("SET k 1");
  Machine& empty = cluster.add();
  cluster.advance(1s);
  Client near = empty.connect();
  track(near);
  EXPECT_THAT(near.run("GET k"), IsNull());
  empty.run("REPLICAOF " + node.host_and_port());
  ASSERT_TRUE(cluster.catches_up(empty, node));
  EXPECT_THAT(invalidated(near), Contains(kEverything));
}

TEST_F(ClientTracking, AnInvalidationFollowsTheWholeReplyThatItConcerns) {
  track(reader);
  for (const char* line : {"MULTI", "GET k", "SET k 1", "PING"}) reader.run(line);
  EXPECT_THAT(reader.run("EXEC"), IsArray({IsNull(), IsOk(), IsStatus("PONG")}));
  EXPECT_THAT(invalidated(reader), ElementsAre("k"));
}

TEST_F(ClientTracking, NoLoopSparesOnlyTheWriter) {
  Client other = node.connect();
  track(reader, "NOLOOP");
  track(other, "NOLOOP");
  reader.run("GET k");
  other.run("GET k");
  reader.run("SET k 1");
  EXPECT_THAT(invalidated(reader), IsEmpty());
  EXPECT_THAT(invalidated(other), ElementsAre("k"));
}

TEST_F(ClientTracking, CachingCoversOneCommandTransactionOrScript) {
  track(reader, "OPTIN");
  for (const char* line :
       {"CLIENT CACHING YES", "GET a", "GET no", "CLIENT CACHING YES", "MULTI", "GET b", "GET c",
        "EXEC", "GET no", "CLIENT CACHING YES",
        "EVAL_RO \"redis.call('get', 'd') redis.call('get', 'e')\" 1 no", "GET no"}) {
    reader.run(line);
  }
  node.run("MSET a 1 b 1 c 1 d 1 e 1 no 1");
  EXPECT_THAT(invalidated(reader), ElementsAre("a", "b", "c", "d", "e"));

  reader.run("CLIENT TRACKING OFF");
  track(reader, "OPTOUT");
  for (const char* line : {"CLIENT CACHING NO", "GET a", "GET b"}) reader.run(line);
  node.run("DEL a b");
  EXPECT_THAT(invalidated(reader), ElementsAre("b"));
}

TEST_F(ClientTracking, BroadcastTellsOfUnreadKeysUnderItsPrefixes) {
  track(reader, "BCAST PREFIX user: PREFIX a NOLOOP");
  node.run("MSET user:1 x users x ab x user:1 y");
  EXPECT_THAT(invalidated(reader), ElementsAre("user:1", "ab"));
  reader.run("SET user:2 x PX 10");
  EXPECT_THAT(invalidated(reader), IsEmpty());
  cluster.advance(20ms);
  EXPECT_THAT(invalidated(reader), ElementsAre("user:2"));
  EXPECT_THAT(reader.run("CLIENT TRACKING ON BCAST PREFIX user"), IsError("ERR Prefix 'user' o"));
  reader.run("RESET");
  EXPECT_EQ(node.number("tracking_total_prefixes"), 0);
  EXPECT_EQ(node.number("tracking_clients"), 0);
}

TEST_F(ClientTracking, RedirectsToASubscriberAndSaysWhenThatHasGone) {
  Client listener = node.connect();
  const std::int64_t id = listener.run("CLIENT ID").integer;
  listener.run("SUBSCRIBE __redis__:invalidate");
  track(reader, fmt::format("REDIRECT {}", id));
  EXPECT_THAT(reader.run("CLIENT GETREDIR"), IsInteger(id));
  reader.run("MGET a b");
  node.run("SET a 1");
  EXPECT_THAT(listener.await(),
              IsArray({IsBulk("message"), IsBulk("__redis__:invalidate"), IsStrings({"a"})}));
  listener.close();
  cluster.settle();
  node.run("SET b 1");
  EXPECT_THAT(reader.await(), IsArray({IsBulk("tracking-redir-broken"), IsInteger(id)}));
  EXPECT_THAT(strings_of(reader.run("CLIENT TRACKINGINFO").items.at(1)),
              ElementsAre("on", "broken_redirect"));
}

TEST_F(ClientTracking, AFullTableInvalidatesWhatItForgets) {
  node.run("CONFIG SET tracking-table-max-keys 3");
  track(reader);
  for (const char* key : {"a", "b", "c", "a", "d"}) reader.run({"GET", key});
  EXPECT_THAT(invalidated(reader), ElementsAre("b"));
  node.run("CONFIG SET tracking-table-max-keys 1");
  EXPECT_THAT(invalidated(reader), ElementsAre("c", "a"));
  EXPECT_EQ(node.number("tracking_total_keys"), 1);
}

TEST_F(ClientTracking, ClientsThatHaveGoneDoNotPileUpOnAKey) {
  track(reader);
  for (int i = 0; i < 50; ++i) {
    Client passing = node.connect();
    track(passing);
    passing.run("GET popular");
  }
  EXPECT_LE(node.number("tracking_total_items"), 2);
}

TEST(HeldReplies, AreNotOvertakenByTheirInvalidation) {
  for (const bool redirected : {false, true}) {
    Cluster cluster{{.flags = "--appendonly yes --appendfsync always"}};
    Machine& node = cluster.primary();
    node.run("SET k old");
    Client reader = node.connect();
    Client listener = node.connect();
    listener.run("HELLO 3");
    track(reader, redirected ? "REDIRECT " + listener.run("CLIENT ID").text : "");

    node.aof_worker().set_stalled(true);
    reader.send("SET held 1");
    reader.send("GET k");
    cluster.settle();
    node.client().send("SET k new");
    EXPECT_EQ(reader.poll(), std::nullopt);
    EXPECT_EQ(listener.poll(), std::nullopt);

    node.aof_worker().set_stalled(false);
    EXPECT_THAT(reader.await(), IsOk());
    EXPECT_THAT(reader.await(), IsBulk("old"));
    EXPECT_THAT(invalidated(redirected ? listener : reader), ElementsAre("k"));
  }
}

}  // namespace
}  // namespace mayfly
