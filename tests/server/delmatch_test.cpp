// DELMATCH, which deletes by pattern in slices.
#include <fmt/format.h>

#include "tests/support/replies.h"
#include "tests/support/shards.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

void store(Machine& machine, std::string_view prefix, int count) {
  machine.run({"EVAL", "for i = 1, ARGV[1] do redis.call('SET', KEYS[1] .. i, 'v') end", "1",
               prefix, fmt::to_string(count)});
}

// Leaves it a few slices in, with many to go.
void begin(Cluster& cluster, Machine& machine, Client& caller, std::string_view pattern) {
  machine.clock().set_reading_cost(100us);
  const std::int64_t before = machine.number("deleted_keys");
  caller.send(fmt::format("DELMATCH {}", pattern));
  while (machine.number("deleted_keys") == before) cluster.timeline().run_one();
  ASSERT_FALSE(caller.take());
}

TEST(Delmatch, MissesNoKeyWhileOthersAreServedAndTheTableChangesSize) {
  Cluster cluster{{.replicas = 1}};
  Machine& primary = cluster.primary();
  store(primary, "old:", 5000);
  store(primary, "kept:", 10);
  Client caller = primary.connect();
  begin(cluster, primary, caller, "old:*");
  caller.send("PING");
  store(primary, "new:", 9000);
  EXPECT_FALSE(caller.take());
  EXPECT_THAT(primary.run("DELMATCH new:*"), IsInteger(9000));
  EXPECT_THAT(caller.await(), IsInteger(5000));
  EXPECT_THAT(caller.await(), IsStatus("PONG"));
  ASSERT_TRUE(cluster.catches_up(cluster.replica(0), primary));
  EXPECT_THAT(cluster.replica(0).run("DBSIZE"), IsInteger(10));
  EXPECT_THAT(primary.run("INFO commandstats").text, HasSubstr("cmdstat_delmatch:calls=2,"));
}

TEST(Delmatch, CountsNoExpiredKeyAndRunsWholeInATransaction) {
  Cluster cluster{{.flags = "--active-expire-mode off"}};
  store(cluster.primary(), "k", 30'000);
  cluster.primary().run("SET k v PX 1");
  cluster.advance(5ms);
  cluster.primary().run("MULTI");
  cluster.primary().run("DELMATCH k*");
  cluster.primary().run("DBSIZE");
  EXPECT_THAT(cluster.primary().run("EXEC"), IsArray({IsInteger(30'000), IsInteger(0)}));
}

TEST(Delmatch, TouchesOnlyWhatTheSameSelectorLetsItWrite) {
  Cluster cluster;
  Machine& primary = cluster.primary();
  primary.run("MSET own:1 v read:1 v other:1 v selected:1 v");
  const std::string token = primary.run("LEASEGET other:2 1000").items.at(1).text;
  primary.run("ACL SETUSER ann on >x +delmatch ~own:* %R~read:* (+get ~selected:*)");
  Client ann = primary.connect();
  ann.run("AUTH ann x");
  EXPECT_THAT(ann.run("DELMATCH *"), IsInteger(1));
  EXPECT_THAT(primary.run("KEYS *"), IsStringsInAnyOrder({"read:1", "other:1", "selected:1"}));
  EXPECT_THAT(primary.run({"LEASESET", "other:2", token, "v"}), IsOk());
}

TEST(Delmatch, WaitsOutAPauseAndFailsIfTheNodeIsDemoted) {
  Cluster cluster;
  Machine& primary = cluster.primary();
  store(primary, "k", 5000);
  Client caller = primary.connect();
  begin(cluster, primary, caller, "*");
  primary.run("CLIENT PAUSE 100000 WRITE");
  const std::int64_t left = primary.run("DBSIZE").integer;
  cluster.advance(1s);
  EXPECT_THAT(primary.run("DBSIZE"), IsInteger(left));
  primary.run("REPLICAOF nowhere 1");
  primary.run("CLIENT UNPAUSE");
  EXPECT_THAT(caller.await(), IsError("READONLY"));

  primary.run("REPLICAOF NO ONE");
  EXPECT_THAT(caller.run("DELMATCH *"), IsInteger(left));
}

TEST(Delmatch, SaysSoIfSlotsMovedMeanwhile) {
  Shards shards{{.members = 1}};
  Machine& source = shards.primary(0);
  const std::string key = shards.key_in(0);
  store(source, Shards::key_of(1), 30'000);
  Client caller = source.connect();
  begin(shards.cluster(), source, caller, "*");
  source.run("CLIENT PAUSE 100000 WRITE");
  source.clock().set_reading_cost(0us);
  shards.begin_move(key, 1);
  source.clock().set_reading_cost(20us);
  source.run("CLIENT UNPAUSE");
  EXPECT_TRUE(shards.control_until_idle());
  EXPECT_THAT(caller.await(), IsError("TRYAGAIN"));
}

}  // namespace
}  // namespace mayfly
