// The steps of a slot's move, and what happens to keys and clients at each.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/node.h"
#include "server/shard/shard.h"
#include "store/keyspace.h"
#include "tests/support/members.h"
#include "tests/support/replies.h"
#include "tests/support/shards.h"

namespace mayfly {
namespace {

using namespace cluster;
using testing::HasSubstr;

class Moves : public testing::Test {
 protected:
  // Stops at the moment at which the entry has been appended, and no replica has it.
  void run_to(Machine& machine, Stage stage) {
    ASSERT_TRUE(cluster.run_until([&] { return Shards::stage_at(machine) == stage; }));
  }
  void begin() {
    cluster.network().conditions.lag = 1ms;
    shards.begin_move(key, 1);
  }
  void cut_from_replicas(Machine& machine, std::size_t group) {
    for (Machine* member : shards.members(group)) {
      cluster.cut_one_way(machine, *member);
      cluster.cut_one_way(*member, machine);
    }
    cluster.break_link(machine);
  }
  // Leaves the source serving, and the target with the snapshot but too far behind to be ready.
  void begin_and_stall() {
    source.run({"SETRANGE", key + "filler", "200000", "x"});
    begin();
    run_to(source, Stage::exporting);
    cluster.cut_one_way(target, source);
    cluster.advance(20ms);
  }

  Shards shards{{}};
  Cluster& cluster = shards.cluster();
  Machine& source = shards.primary(0);
  Machine& target = shards.primary(1);
  const std::string key = shards.key_in(0);
};

TEST_F(Moves, LargeValuesOfEveryTypeArriveInPiecesOnEveryMember) {
  source.run({"EVAL", R"(
      local k = KEYS[1]
      for i = 1, 6000 do
        local text = string.rep('x', 20) .. i
        redis.call('RPUSH', k .. 'list', text)
        redis.call('SADD', k .. 'set', text)
        redis.call('ZADD', k .. 'zset', i, text)
        redis.call('HSET', k .. 'hash', text, i)
        redis.call('APPEND', k .. 'string', text)
        redis.call('XADD', k .. 'stream', i, 'field', text)
      end
      redis.call('HPEXPIREAT', k .. 'hash', 9e12, 'FIELDS', 1, string.rep('x', 20) .. 5000)
      redis.call('PEXPIREAT', k .. 'set', 9e12)
      redis.call('XDEL', k .. 'stream', 6000)
      redis.call('XGROUP', 'CREATE', k .. 'stream', 'g', 0)
      redis.call('XREADGROUP', 'GROUP', 'g', 'c', 'COUNT', 3, 'STREAMS', k .. 'stream', '>')
      redis.call('XCFGSET', k .. 'stream', 'IDMP-MAXSIZE', 7))",
              "1", key});
  const auto contents = [&](Machine& machine) {
    machine.run("READONLY");
    std::string all;
    for (const char* type : {"list", "zset", "string", "stream"})
      all += machine.run({"DUMP", key + type}).text;
    return all + text_of(machine.run({"SORT_RO", key + "set", "ALPHA"})) +
           text_of(machine.run({"HLEN", key + "hash"})) +
           text_of(machine.run({"PEXPIRETIME", key + "set"})) +
           text_of(machine.run(
               {"HPEXPIRETIME", key + "hash", "FIELDS", "1", std::string(20, 'x') + "5000"}));
  };
  const std::string before = contents(source);
  EXPECT_THAT(before, testing::EndsWith("6000"
                                        "9000000000000"
                                        "[9000000000000]"));
  target.take_stream();
  const ClosedMove closed = shards.move(key, 1);
  ASSERT_TRUE(closed.moved) << closed.reason;
  for (Machine* member : shards.members(1)) EXPECT_TRUE(contents(*member) == before);
  for (Machine* member : shards.members(0)) EXPECT_EQ(member->node().keyspace().size(), 0);
  for (const std::string& command : target.take_stream()) EXPECT_LT(command.size(), 70'000);
}

TEST_F(Moves, OnlyTheSourceExpiresAKeyAndStagedKeysAreHidden) {
  source.run({"SET", key, "x", "PX", "100"});
  target.run("CONFIG SET notify-keyspace-events KEA");
  Client events = target.connect();
  events.run("PSUBSCRIBE __key*");
  begin_and_stall();
  cluster.cut_one_way(source, target);
  EXPECT_THAT(source.run({"PERSIST", key}), IsInteger(1));
  cluster.advance(200ms);
  EXPECT_EQ(target.info("cluster_staged_keys"), "2");
  EXPECT_THAT(target.run("DBSIZE"), IsInteger(0));
  EXPECT_THAT(target.run("KEYS *"), IsStrings({}));
  EXPECT_THAT(target.run("RANDOMKEY"), IsNull());
  cluster.heal();
  ASSERT_TRUE(shards.finish_move().moved);
  EXPECT_THAT(target.run({"PTTL", key}), IsInteger(-1));
  EXPECT_EQ(events.poll(), std::nullopt);
}

TEST_F(Moves, TheTargetExpiresTheKeysOnceItHasThem) {
  source.run({"SET", key, "x", "PX", "1000"});
  ASSERT_TRUE(shards.move(key, 1).moved);
  target.take_stream();
  cluster.advance(1s);
  EXPECT_THAT(target.take_stream(), testing::ElementsAre("SELECT 0", "DEL " + key));
  EXPECT_THAT(shards.replica(1).run("DBSIZE"), IsInteger(0));
}

TEST_F(Moves, ClientsThatWaitWatchTrackOrSubscribeAreTold) {
  Client blocked = source.connect();
  Client watcher = source.connect();
  Client tracker = source.connect();
  Client subscriber = shards.replica(0).connect();
  Client events = source.connect();
  source.run({"SET", key + "s", "x"});
  source.run("CONFIG SET notify-keyspace-events KEA");
  events.run("PSUBSCRIBE __key*");
  blocked.send("BLPOP " + key + " 0");
  watcher.run({"WATCH", key});
  tracker.run("HELLO 3");
  tracker.run("CLIENT TRACKING ON");
  tracker.run({"GET", key});
  subscriber.run({"SSUBSCRIBE", key});
  ASSERT_TRUE(shards.move(key, 1).moved);
  EXPECT_THAT(blocked.await(), IsError("MOVED 0 " + target.address().text()));
  watcher.run("MULTI");
  EXPECT_THAT(watcher.run("EXEC"), IsNull());
  EXPECT_EQ(text_of(tracker.await()), R"(["invalidate", null])");
  EXPECT_EQ(text_of(subscriber.await()), fmt::format(R"(["sunsubscribe", "{}", 0])", key));
  EXPECT_EQ(events.poll(), std::nullopt);
}

TEST_F(Moves, AFlushOnEitherSideEndsTheMove) {
  for (Machine* flushed : {&source, &target}) {
    begin_and_stall();
    EXPECT_THAT(flushed->run("FLUSHALL"), IsOk());
    cluster.heal();
    EXPECT_THAT(shards.finish_move().reason, HasSubstr("was flushed"));
    EXPECT_EQ(target.info("cluster_staged_keys"), "0");
  }
}

TEST_F(Moves, APauseThatRunsOutIsNeverFollowedByAGive) {
  begin();
  run_to(target, Stage::ready);
  cluster.cut_one_way(target, source);
  const Duration began = cluster.timeline().now();
  EXPECT_THAT(source.run({"SET", key, "late"}), IsOk());
  EXPECT_GT(cluster.timeline().now() - began, 90ms);
  cluster.heal();
  EXPECT_THAT(shards.finish_move().reason, HasSubstr("cluster-move-pause-limit"));
  EXPECT_THAT(source.run({"GET", key}), IsBulk("late"));
}

TEST_F(Moves, AGiveActsAtOnceAndIsToldOnlyOnceCommitted) {
  begin();
  run_to(source, Stage::given);
  cut_from_replicas(source, 0);
  Client writer = source.connect();
  writer.send("SET " + key + " x");
  cluster.advance(200ms);
  EXPECT_EQ(writer.poll(), std::nullopt);
  EXPECT_EQ(Shards::stage_at(target), Stage::ready);
  source.kill();
  EXPECT_FALSE(shards.finish_move().moved);
}

TEST_F(Moves, ATakeActsOnlyOnceCommitted) {
  begin();
  run_to(target, Stage::taken);
  cut_from_replicas(target, 1);
  Client reader = target.connect();
  reader.send("GET " + key);
  cluster.advance(200ms);
  EXPECT_EQ(reader.poll(), std::nullopt);
  target.kill();
  EXPECT_TRUE(shards.finish_move().moved);
}

TEST_F(Moves, FinishWithNoController) {
  source.run({"SET", key, "x"});
  begin();
  run_to(source, Stage::given);
  target.kill();
  cluster.advance(2s);
  EXPECT_THAT(shards.primary(1).run({"GET", key}), IsBulk("x"));
}

TEST_F(Moves, ATargetDoesNotWaitForASourcePrimaryThatHasBeenReplaced) {
  begin();
  source.set_frozen(true);
  cluster.advance(2s);
  EXPECT_EQ(Shards::stage_at(target), Stage::taken);
}

TEST_F(Moves, ATargetIsMadeToRefuseBeforeASourceThatLostDataGetsTheSlotsBack) {
  begin();
  run_to(target, Stage::ready);
  for (Machine* member : shards.members(0)) {
    member->kill();
    member->wipe_disk();
    member->start();
  }
  EXPECT_FALSE(shards.finish_move().moved);
  EXPECT_EQ(Shards::stage_at(target), Stage::refused);
  EXPECT_THAT(shards.primary(0).run({"SET", key, "x"}), IsOk());
}

TEST_F(Moves, KeysThatWereGivenSurviveTheSourcesLossOfData) {
  source.run({"SET", key, "x"});
  begin();
  run_to(source, Stage::given);
  for (Machine* from : shards.members(0)) {
    for (Machine* to : shards.members(1)) cluster.cut_one_way(*from, *to);
  }
  cluster.advance(50ms);
  for (Machine* member : shards.members(0)) member->run("SAVE");
  for (Machine* member : shards.members(0)) member->kill();
  cluster.break_link(target);
  for (Machine* member : shards.members(0)) member->start();
  cluster.heal();
  ASSERT_EQ(Shards::stage_at(target), Stage::ready);
  EXPECT_TRUE(shards.finish_move().moved);
  EXPECT_THAT(shards.primary(1).run({"GET", key}), IsBulk("x"));
}

TEST_F(Moves, KeysThatAreNotMergedYetAreCountedAndFound) {
  const char* fill = "for i = 1, 3000 do redis.call('SET', KEYS[1] .. i, i) end";
  source.run({"EVAL", fill, "1", key});
  target.run({"SET", shards.key_in(1), "own"});
  for (Machine* member : shards.members(1)) member->clock().set_reading_cost(100us);
  begin();
  run_to(target, Stage::taken);
  ASSERT_TRUE(target.node().keyspace().shard().merging());
  Client client = target.connect();
  client.send("DBSIZE");
  client.send(
      Args{std::array<std::string_view, 3>{"EVAL", "return #redis.call('KEYS', '*')", "0"}});
  EXPECT_THAT(client.await(), IsInteger(3001));
  EXPECT_THAT(client.await(), IsInteger(3001));
}

TEST_F(Moves, ATargetRefusesWhatItCouldNotServeAlike) {
  const char* library = "#!lua name=l\nredis.register_function('f', function() return 1 end)";
  source.run({"FUNCTION", "LOAD", library});
  EXPECT_THAT(shards.move(key, 1).reason, HasSubstr("function library"));
  target.run({"FUNCTION", "LOAD", library});
  source.run({"SETRANGE", key, "3000000", "x"});
  target.run({"SETRANGE", shards.key_in(1), "1500000", "x"});
  target.run("CONFIG SET maxmemory 2mb maxmemory-policy allkeys-lru");
  EXPECT_THAT(shards.move(key, 1).reason, HasSubstr("maxmemory"));
  EXPECT_EQ(target.number("evicted_keys"), 0);
  target.run("CONFIG SET maxmemory 0");
  EXPECT_TRUE(shards.move(key, 1).moved);
}

TEST_F(Moves, ATargetWhoseClockIsAheadRefuses) {
  for (Machine* member : shards.members(1)) member->clock().jump_wall(1min);
  cluster.advance(5s);
  EXPECT_THAT(shards.move(key, 1).reason, HasSubstr("clocks differ"));
}

TEST_F(Moves, ATargetEvictsItsOwnKeysAndNeverStagedOnes) {
  const std::string value(1000, 'x');
  target.run("CONFIG SET maxmemory 2mb maxmemory-policy allkeys-lru");
  for (int i = 0; i < 500; ++i) source.run({"SET", key + std::to_string(i), value});
  for (int i = 0; i < 2000; ++i) target.run({"SET", shards.key_in(1, std::to_string(i)), value});
  const std::int64_t evicted = target.number("evicted_keys");
  ASSERT_TRUE(shards.move(key, 1).moved);
  EXPECT_GT(target.number("evicted_keys"), evicted + 300);
  EXPECT_THAT(target.run("CLUSTER COUNTKEYSINSLOT 0"), IsInteger(500));
  EXPECT_EQ(shards.replica(1).run("DBSIZE"), target.run("DBSIZE"));
}

TEST_F(Moves, WritersToTheSlotsWaitForATargetThatFallsBehind) {
  begin_and_stall();
  Client writer = source.connect();
  const std::string value(1 << 20, 'x');
  for (int i = 0; i < 8; ++i) writer.send_bytes(encode_request({"SET", key, value}));
  cluster.advance(100ms);
  int answered = 0;
  while (writer.poll()) ++answered;
  EXPECT_THAT(answered, testing::AllOf(testing::Ge(4), testing::Lt(8)));
  EXPECT_THAT(source.run({"STRLEN", key}), IsInteger(1 << 20));
  EXPECT_THAT(source.run({"SET", Shards::key_of(1), "x"}), IsOk());
  cluster.heal();
  EXPECT_TRUE(shards.finish_move().moved);
}

TEST_F(Moves, AShardsDumpStartsALoneNodeWithoutTheLedgerOrStagedKeys) {
  target.run({"SET", shards.key_in(1), "own"});
  begin_and_stall();
  target.run("SAVE");
  Cluster alone;
  alone.primary().kill();
  write_file(alone.primary(), "dump.rdb", read_file(target, "dump.rdb"));
  alone.restart(alone.primary());
  EXPECT_THAT(alone.primary().run({"SET", key, "new"}), IsOk());
  EXPECT_EQ(strings_of(alone.primary().run("KEYS *")).size(), 2);
  EXPECT_EQ(alone.primary().node().keyspace().size(), 2);
}

}  // namespace
}  // namespace mayfly
