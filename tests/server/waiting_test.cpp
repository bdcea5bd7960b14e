// What becomes of a client, and of its reply, while its command waits.
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

TEST(IdleTimeout, CountsFromTheEndOfABlockingCommand) {
  Cluster cluster{{.flags = "--timeout 2"}};
  Client worker = cluster.primary().connect();
  worker.send("BLPOP jobs 0");
  cluster.advance(5s);
  cluster.primary().run("RPUSH jobs first");
  EXPECT_THAT(worker.await(), IsStrings({"jobs", "first"}));
  cluster.advance(1500ms);
  EXPECT_THAT(worker.run("BLPOP jobs 5"), IsNull());
  cluster.advance(1500ms);
  EXPECT_TRUE(worker.connected());
  cluster.advance(1s);
  EXPECT_FALSE(worker.connected());
}

TEST(IdleTimeout, CountsFromAReplyThatTheDiskHeldUp) {
  Cluster cluster{{.flags = "--timeout 2 --appendonly yes"}};
  Client writer = cluster.primary().connect();
  cluster.primary().aof_worker().set_stalled(true);
  writer.send("SET a 1");
  cluster.advance(5s);
  cluster.primary().aof_worker().set_stalled(false);
  EXPECT_THAT(writer.await(), IsOk());
  cluster.advance(1500ms);
  EXPECT_THAT(writer.run("GET a"), IsBulk("1"));
}

TEST(HangingUp, BeforeSendingAnythingFreesTheClient) {
  Cluster cluster;
  Machine& node = cluster.primary();
  const std::int64_t clients = node.number("connected_clients");
  Client probe = node.connect();
  cluster.settle();
  ASSERT_EQ(node.number("connected_clients"), clients + 1);
  probe.close();
  cluster.settle();
  EXPECT_EQ(node.number("connected_clients"), clients);
}

TEST(HangingUp, KeepsAWriteThatWaitsForTheDisk) {
  Cluster cluster{{.flags = "--appendonly yes"}};
  Machine& node = cluster.primary();
  node.aof_worker().set_stalled(true);
  Client filler = node.connect();
  const std::string value(std::size_t{17} << 20, 'v');
  filler.send(std::vector<std::string_view>{"SET", "large", value});
  cluster.settle();

  node.run("PING");
  const std::int64_t clients = node.number("connected_clients");
  Client hasty = node.connect();
  hasty.send("SET a 1");
  cluster.settle();
  hasty.close();
  cluster.settle();
  ASSERT_THAT(node.run("GET a"), IsNull());
  node.aof_worker().set_stalled(false);
  cluster.settle();
  EXPECT_THAT(node.run("GET a"), IsBulk("1"));
  EXPECT_EQ(node.number("connected_clients"), clients);
}

TEST(HangingUp, GivesUpAWriteThatAPauseHolds) {
  Cluster cluster;
  Machine& node = cluster.primary();
  node.run("CLIENT PAUSE 1000 WRITE");
  Client hasty = node.connect();
  hasty.send("SET a 1");
  cluster.settle();
  hasty.close();
  cluster.advance(2s);
  EXPECT_THAT(node.run("GET a"), IsNull());
}

TEST(ClientReply, SilencesACommandThatBlocks) {
  Cluster cluster{{.replicas = 1}};
  Client client = cluster.primary().connect();
  client.send_bytes(
      "CLIENT REPLY OFF\r\nBLPOP none 0.1\r\nSET a 1\r\nWAIT 1 0\r\nCLIENT REPLY ON\r\n"
      "CLIENT REPLY SKIP\r\nBLPOP jobs 0\r\nECHO end\r\n");
  EXPECT_THAT(client.await(), IsOk());
  cluster.primary().run("RPUSH jobs first");
  EXPECT_THAT(client.await(), IsBulk("end"));
  EXPECT_THAT(client.run("LLEN jobs"), IsInteger(0));
}

}  // namespace
}  // namespace mayfly
