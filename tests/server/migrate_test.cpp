// MIGRATE loses no key and no write, whatever happens while it waits for its target.
#include <fmt/core.h>

#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

class Migrate : public testing::Test {
 protected:
  std::string command(std::string_view rest) {
    return fmt::format("MIGRATE {} {} {}", target.address().host, target.address().port, rest);
  }

  // Starts a MIGRATE of the key `k`, which cannot end until the test heals the network.
  void start_stalled() {
    source.run("SET k 1");
    cluster.cut_link(target);
    mover.send(command("k 0 5000"));
    cluster.settle();
  }

  Cluster cluster{{.replicas = 1, .flags = "--appendonly yes"}};
  Machine& source = cluster.primary();
  Machine& target = cluster.add();
  Client mover = source.connect();
};

TEST_F(Migrate, MovesManyKeysWithTheirTtlsAndTellsReplicas) {
  std::string keys;
  for (int i = 0; i < 300; ++i) {
    source.run(fmt::format("SET k{} {} EX 100", i, std::string(2000, 'v')));
    keys += fmt::format(" k{}", i);
  }
  EXPECT_THAT(mover.run(command("'' 0 1000 KEYS k0" + keys)), IsOk());
  cluster.settle();
  EXPECT_THAT(target.run("DBSIZE"), IsInteger(300));
  EXPECT_THAT(target.run("TTL k299"), IsInteger(100));
  EXPECT_THAT(source.run("DBSIZE"), IsInteger(0));
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(0));
}

TEST_F(Migrate, KeepsWhatTheTargetRefuses) {
  source.run("MSET a 1 b 2");
  target.run("SET b old");
  EXPECT_THAT(mover.run(command("a 99 1000")), IsError("ERR"));
  EXPECT_THAT(target.run("EXISTS a"), IsInteger(0));
  EXPECT_THAT(mover.run(command("'' 0 1000 KEYS a b")), IsError("ERR"));
  EXPECT_THAT(source.run("KEYS *"), IsStrings({"b"}));
  EXPECT_THAT(mover.run(command("b 0 1000 COPY REPLACE")), IsOk());
  EXPECT_THAT(source.run("GET b"), IsBulk("2"));
  EXPECT_THAT(target.run("MGET a b"), IsStrings({"1", "2"}));
}

TEST_F(Migrate, MakesOnlyWritersOfItsKeysWait) {
  start_stalled();
  Client writer = source.connect();
  writer.send("SET k 2");
  EXPECT_FALSE(writer.poll());
  EXPECT_THAT(source.run("SET other 1"), IsOk());
  EXPECT_THAT(source.run("GET k"), IsBulk("1"));
  EXPECT_EQ(source.number("blocked_clients"), 2);

  cluster.heal();
  EXPECT_THAT(mover.await(), IsOk());
  EXPECT_THAT(writer.await(), IsOk());
  EXPECT_THAT(target.run("GET k"), IsBulk("1"));
  EXPECT_THAT(source.run("GET k"), IsBulk("2"));
}

TEST_F(Migrate, KeepsAKeyThatAScriptChangedAfterItWasSent) {
  source.run("SET k 1");
  target.run("CLIENT PAUSE 500 WRITE");
  mover.send(command("k 0 5000"));
  cluster.settle();
  EXPECT_THAT(source.run("EVAL \"return redis.call('INCR', 'k')\" 0"), IsInteger(2));
  EXPECT_THAT(mover.await(), IsError("TRYAGAIN"));
  EXPECT_THAT(source.run("GET k"), IsBulk("2"));
}

TEST_F(Migrate, TimesOutAndLetsWritersGoOn) {
  start_stalled();
  EXPECT_THAT(mover.await(), IsError("IOERR"));
  EXPECT_THAT(source.run("INCR k"), IsInteger(2));
}

TEST_F(Migrate, EndsWhenItsClientLeaves) {
  start_stalled();
  mover.close();
  cluster.settle();
  EXPECT_THAT(source.run("INCR k"), IsInteger(2));
}

TEST_F(Migrate, DeletesNothingOnceTheNodeIsAReplica) {
  start_stalled();
  source.run("REPLICAOF nowhere 1");
  cluster.heal();
  EXPECT_THAT(mover.await(), IsError("READONLY"));
  EXPECT_THAT(source.run("GET k"), IsBulk("1"));
}

TEST_F(Migrate, RepliesOnlyOnceTheRemovalIsInTheAof) {
  start_stalled();
  source.aof_worker().set_stalled(true);
  cluster.heal();
  cluster.advance(500ms);
  EXPECT_THAT(target.run("GET k"), IsBulk("1"));
  EXPECT_FALSE(mover.poll());
  source.aof_worker().set_stalled(false);
  EXPECT_THAT(mover.await(), IsOk());
}

TEST_F(Migrate, IsRefusedInATransaction) {
  source.run("SET k 1");
  mover.run("MULTI");
  mover.run(command("k 0 1000"));
  EXPECT_THAT(mover.run("EXEC").items.at(0), IsError("ERR"));
  EXPECT_THAT(source.run("GET k"), IsBulk("1"));
}

}  // namespace
}  // namespace mayfly
