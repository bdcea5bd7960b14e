// Large strings and huge collections in whole nodes: what is shared, and who waits.
#include <gmock/gmock.h>

#include "server/node.h"
#include "store/db_view.h"
#include "store/keyspace.h"
#include "store/types/string.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

constexpr std::int64_t kMegabyte = 1 << 20;

std::string noise(std::size_t size, std::uint64_t seed = 1) {
  const std::string unit = Random{seed}.hex(1009);
  std::string bytes;
  while (bytes.size() < size) bytes += unit;
  return bytes.substr(0, size);
}

std::size_t holders_of(Machine& node, std::string_view key) {
  const Access access{node.clock().now(), ExpiredKeys::hide};
  return DbView{node.node().keyspace(), 0, access}.read<String>(key)->shared().holders();
}

TEST(LargeString, IsHeldOnceByTheKeyspaceAndTheStream) {
  Cluster cluster{{.replicas = 1}};
  const std::string value = noise(200'000);
  for (const auto& request : std::vector<std::vector<std::string_view>>{
           {"SET", "k", value},
           {"SET", "k", value, "EX", "100"},
           {"SETEX", "k", "100", value},
           {"MSET", "other", value, "k", value},
           {"EVAL", "redis.call('DEL', 'k') redis.call('SET', 'k', ARGV[1])", "0", value}}) {
    cluster.primary().client().run(request);
    cluster.settle();
    EXPECT_EQ(holders_of(cluster.primary(), "k"), 2U) << request[0];
    EXPECT_TRUE(cluster.replica(0).run("GET k").text == value) << request[0];
  }
}

TEST(LargeString, IsHeldOnceByAReplicaWhichPassesItOnUnchanged) {
  Cluster cluster{{.replicas = 1, .flags = "--appendonly yes --repl-backlog-size 20mb"}};
  Machine& replica = cluster.replica(0);
  for (const std::size_t size : {200'000U, 5'000'000U}) {
    const std::string value = noise(size);
    Client client = cluster.primary().connect();
    client.send_bytes("INCR n\r\n" + encode_request({"SET", "k", value}) + "INCR n\r\n");
    ASSERT_TRUE(cluster.run_until([&] {
      return replica.run("STRLEN k").integer == std::ssize(value) &&
             replica.run("GET n").text == cluster.primary().run("GET n").text;
    }));
    cluster.advance(100ms);
    EXPECT_EQ(holders_of(replica, "k"), 2U) << size;
  }
  cluster.cut_link(replica);
  replica.kill();
  cluster.restart(replica);
  EXPECT_TRUE(replica.run("GET k").text == noise(5'000'000));
  EXPECT_THAT(replica.run("GET n"), IsBulk("4"));
}

TEST(LargeString, ArrivesWholeWhereverItsRequestIsSplit) {
  Cluster cluster;
  Client client = cluster.primary().connect();
  Random random{2};
  for (std::uint64_t round = 0; round < 30; ++round) {
    const std::string first = noise(65'000 + random.below(1000), round);
    const std::string second = noise(1 + random.below(150'000), round + 100);
    const std::string bytes = encode_request({"SET", "a", first, "EX", "100"}) +
                              encode_request({"SET", "b", second}) + "PING\r\n" +
                              encode_request({"MGET", "a", "b"});
    for (std::string_view rest = bytes; !rest.empty();) {
      const auto part = rest.substr(0, 1 + random.below(std::size_t{4} << random.below(16)));
      client.send_bytes(part);
      cluster.settle();
      rest.remove_prefix(part.size());
    }
    ASSERT_THAT(client.await(), IsOk());
    ASSERT_THAT(client.await(), IsOk());
    ASSERT_EQ(client.await().text, "PONG");
    ASSERT_THAT(client.await(), IsStrings({first, second}));
  }
}

TEST(LargeString, ADeclaredLengthAloneTakesLittleMemory) {
  Cluster cluster;
  Client client = cluster.primary().connect();
  client.send_bytes("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000000\r\nabc");
  cluster.settle();
  EXPECT_LT(cluster.primary().number("mem_clients_normal"), kMegabyte);
}

TEST(LargeString, AReplyShowsItAsItWasWhenItWasRead) {
  Cluster cluster;
  Machine& node = cluster.primary();
  const std::string value = noise(4 * kMegabyte);
  node.run({"SET", "k", value});
  Client slow = node.connect();
  slow.set_reading(false);
  slow.send("GET k");
  cluster.settle();
  ASSERT_EQ(holders_of(node, "k"), 2U);
  node.run("SETRANGE k 4000000 changed");
  EXPECT_THAT(node.run("GETRANGE k 4000000 4000006"), IsBulk("changed"));
  slow.set_reading(true);
  EXPECT_TRUE(slow.await().text == value);
}

TEST(LargeString, IsNotLeftBehindByAReplyThatIsSkipped) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run({"SET", "k", noise(100'000)});
  node.client().send("CLIENT REPLY SKIP");
  node.client().send("GET k");
  EXPECT_EQ(node.run("PING").text, "PONG");
  EXPECT_EQ(holders_of(node, "k"), 1U);
}

TEST(HugeCollection, HoldsUpNoWriterWhileTheDiskHoldsUpItsSnapshot) {
  Cluster cluster{{.replicas = 1}};
  Machine& primary = cluster.primary();
  Machine& replica = cluster.replica(0);
  const std::string item = noise(60'000);
  for (int i = 0; i < 200; ++i) {
    primary.run({"RPUSH", "queue", item});
    primary.run({"SET", std::to_string(i), "old"});
  }
  cluster.settle();
  for (Machine* node : {&primary, &replica}) {
    node->file_worker().set_stalled(true);
    node->run("BGSAVE");
  }
  cluster.settle();
  EXPECT_THAT(primary.run("RPUSH queue job"), IsInteger(201));
  EXPECT_THAT(primary.run({"EVAL", "return #redis.call('RPOP', 'queue', 3)", "0"}), IsInteger(3));
  for (int i = 0; i < 200; ++i) ASSERT_THAT(primary.run({"SET", std::to_string(i), item}), IsOk());
  cluster.settle();
  for (Machine* node : {&primary, &replica}) {
    EXPECT_THAT(node->run("LLEN queue"), IsInteger(198));
    EXPECT_EQ(node->number("rdb_bgsave_in_progress"), 1);
    EXPECT_LT(node->number("mem_snapshot_buffer"), 8 * kMegabyte);
    node->file_worker().set_stalled(false);
  }
  ASSERT_TRUE(cluster.run_until([&] { return primary.number("rdb_bgsave_in_progress") == 0; }));
  primary.kill();
  cluster.restart(primary);
  EXPECT_THAT(primary.run("LLEN queue"), IsInteger(200));
  EXPECT_THAT(primary.run("GET 7"), IsBulk("old"));
}

TEST(SnapshotOfLargeStrings, MakesWritersWaitRatherThanKeepMoreOldValues) {
  Cluster cluster;
  Machine& node = cluster.primary();
  const std::string value = noise(250'000);
  for (int i = 0; i < 100; ++i) node.run({"SET", std::to_string(i), value});
  node.file_worker().set_stalled(true);
  node.run("BGSAVE");
  Client writer = node.connect();
  int written = 0;
  for (; written < 100; ++written) {
    writer.send(std::vector<std::string_view>{"SET", std::to_string(written), value});
    cluster.settle();
    if (!writer.take()) break;
  }
  EXPECT_LT(written, 60);
  EXPECT_GT(node.number("mem_snapshot_buffer"), 8 * kMegabyte);
  EXPECT_LT(node.number("mem_snapshot_buffer"), 16 * kMegabyte);
  node.file_worker().set_stalled(false);
  EXPECT_THAT(writer.await(), IsOk());
}

}  // namespace
}  // namespace mayfly
