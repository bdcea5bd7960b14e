// What a shard's ledger accepts, and how a controller rebuilds the record from the ledgers.
#include "cluster/ledger.h"

#include <gtest/gtest.h>

#include <vector>

#include "cluster/controller.h"
#include "cluster/wire.h"
#include "tests/support/fixtures.h"
#include "tests/support/shards.h"

namespace mayfly {
namespace {

using namespace cluster;

TEST(Ledger, OfFormat1OpensAndIsWrittenAlike) {
  const auto ledger = parse_ledger(read_fixture("ledger-1.txt"));
  ASSERT_TRUE(ledger);
  EXPECT_EQ(text_of(ledger->owned()), "8192-16383");
  EXPECT_EQ(ledger->stage_of(Version{4}), Stage::ready);
  EXPECT_EQ(text_of(*ledger), read_fixture("ledger-1.txt"));
  EXPECT_EQ(*parse_ledger(read_fixture("ledger-1.txt") + "later line\n"), *ledger);
  EXPECT_FALSE(parse_ledger("ledger 2\n"));
  EXPECT_FALSE(parse_ledger(read_fixture("ledger-1.txt") + "slots 5 1 1\n"));
}

TEST(Ledger, RefusesOtherIncarnationsOlderMovesAndASecondDecision) {
  const Ledger ready = *parse_ledger(read_fixture("ledger-1.txt"));
  const Identity present = ready.identity;
  const Ledger taken = *advance(ready, present, ready.move, Stage::taken);
  EXPECT_TRUE(taken.owned()[0]);
  EXPECT_FALSE(advance(taken, present, ready.move, Stage::refused));

  Move back{Version{6},      ShardId{2}, ShardId{1}, present, ready.move.source_identity,
            ready.move.slots};
  const Ledger aborted = *advance(taken, present, back, Stage::aborted);
  EXPECT_FALSE(advance(aborted, present, back, Stage::exporting));
  EXPECT_FALSE(advance(aborted, present, back, Stage::given));
  back.number = Version{5};
  EXPECT_TRUE(advance(taken, present, back, Stage::exporting));
  EXPECT_FALSE(advance(aborted, present, back, Stage::exporting));
  back.source_identity.incarnation = Incarnation{8};
  EXPECT_FALSE(advance(taken, present, back, Stage::exporting));
}

TEST(Ledger, IsNotConfirmedWhileItsMoveIsOpen) {
  const Ledger ledger = *parse_ledger(read_fixture("ledger-1.txt"));
  const Identity later{ledger.identity.group, Incarnation{10}};
  Record record{ledger.cluster, Version{4}, ShardId{2}, ledger.shards, ledger.slots, {ledger.move}};
  EXPECT_FALSE(assign(ledger, later, ledger.self, record, {}));
  record.moves.clear();
  EXPECT_FALSE(assign(ledger, later, ledger.self, record, {})->in_doubt(later));
}

TEST(Controller, RebuildsALostRecordThoughAShardHasLostItsLedger) {
  Shards shards{{.groups = 3, .members = 1}};
  ASSERT_TRUE(shards.move(shards.key_in(0), 1).moved);
  shards.members(1)[0]->start();
  shards.primary(1);
  std::vector<ShardStatus> all;
  for (const Shard& shard : shards.record.shards) {
    all.push_back(shards.ask(shards.record, shard.id)->second);
  }
  ASSERT_TRUE(all[1].ledger.cluster.empty());
  all[1].ledger.self = ShardId{2};
  EXPECT_EQ(rebuild_record(all)->slots, shards.record.slots);
}

TEST(Controller, HaltsOnARecordThatIsBehindAndRebuildsIt) {
  Shards shards{{.members = 1}};
  const Record backup = shards.record;
  ASSERT_TRUE(shards.move(shards.key_in(0), 1).moved);
  const ShardStatus first = shards.ask(backup, ShardId{1})->second;
  const ShardStatus second = shards.ask(backup, ShardId{2})->second;
  EXPECT_FALSE(next_steps(backup, {{ShardId{1}, first}}, Inform::all));
  EXPECT_FALSE(rebuild_record({first}));
  const Record rebuilt = *rebuild_record({first, second});
  EXPECT_EQ(rebuilt.slots, shards.record.slots);
  shards.record = rebuilt;
  EXPECT_TRUE(shards.move(Shards::key_of(0), 0).moved);
}

}  // namespace
}  // namespace mayfly
