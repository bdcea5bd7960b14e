// What the keyspace keeps so that neither many databases nor lasting keys make eviction costly.
#include <set>

#include "store/bucket_marks.h"
#include "store/types/hash.h"
#include "tests/store/test_keyspace.h"

namespace mayfly {
namespace {

using Sum = DatabaseTotals::Sum;

TEST(DatabaseTotals, FollowEveryKindOfChange) {
  TestKeyspace store{EvictionPolicy::allkeys_lru};
  Keyspace& keyspace = store.keyspace;
  for (int step = 0; step < 3000; ++step) {
    const auto any_db = [&] { return static_cast<DbIndex>(store.random.below(step / 200 + 1)); };
    const auto key = numbered(store.random.below(40));
    const auto kind = store.random.below(100);
    if (kind < 60) store.db(any_db()).set(key, "v", kind % 2 ? store.in(kind * 1s) : Deadline{});
    if (kind >= 60 && kind < 85) store.db(any_db()).remove(key);
    if (kind >= 85 && kind < 95) store.evict();
    if (kind >= 95 && kind < 98) keyspace.swap(any_db(), any_db());
    if (kind == 98) keyspace.flush(any_db(), Freeing::at_once);
    if (kind == 99) store.pass(1s);
    if (store.random.chance(0.5)) continue;

    Sum sum;
    for (DbIndex db = 0; db < keyspace.database_count(); ++db) {
      const Database& database = keyspace.database(db);
      if (database.size() > 0) {
        ASSERT_EQ(keyspace.totals().holding(sum.keys, &Sum::keys), db);
      }
      sum.keys += database.size();
      sum.memory += database.memory();
      sum.earliest = std::min(sum.earliest, database.index().earliest());
    }
    ASSERT_EQ(keyspace.size(), sum.keys);
    ASSERT_EQ(keyspace.used_memory(), sum.memory + keyspace.policy().memory());
    const DbIndex first = keyspace.totals().with_least(&Sum::earliest);
    ASSERT_EQ(keyspace.database(first).index().earliest(), sum.earliest);
  }
}

TEST(BucketMarks, FindTheNextAsASortedSetWould) {
  Random random{3};
  BucketMarks marks;
  std::set<std::size_t> model;
  const auto any_bucket = [&] { return random.below(std::size_t{2} << random.below(20)); };
  for (int step = 0; step < 4000 || !model.empty(); ++step) {
    const std::size_t bucket = any_bucket();
    const auto next = model.lower_bound(bucket);
    ASSERT_EQ(marks.next(bucket), next == model.end() ? std::nullopt : std::optional{*next});
    if (step < 4000 && random.chance(0.55)) {
      marks.set(bucket);
      model.insert(bucket);
    } else {
      const std::size_t cleared = next == model.end() ? any_bucket() : *next;
      ASSERT_EQ(marks.clear(cleared), model.erase(cleared) == 1);
    }
  }
  EXPECT_EQ(marks.memory(), 0U);
}

TEST(VolatileEviction, PassesOverHashesWhoseFieldsAloneHaveDeadlines) {
  for (const auto policy : {EvictionPolicy::volatile_lru, EvictionPolicy::volatile_ttl,
                            EvictionPolicy::volatile_adaptive}) {
    TestKeyspace store{policy};
    for (int i = 0; i < 5000; ++i) {
      auto hash = store.db().edit_or_create<Hash>(numbered(i));
      hash.change({EventClass::hash, "hset"})->set("f", "v", store.in(1h));
    }
    store.db().set("brief", "v", store.in(2h));
    TimeBudget budget{store.clock, 2};
    const auto choice = store.keyspace.policy().choose(budget);
    ASSERT_EQ(choice.outcome, Policy::Choice::Outcome::victim);
    EXPECT_EQ(choice.entry->key(), "brief");
  }
}

TEST(VolatileAdaptive, KeepsItsHistoryInProportionToTheKeysThatItMayEvict) {
  TestKeyspace store{EvictionPolicy::volatile_adaptive};
  store.fill(0, 10'000);
  store.fill(10'000, 10'200, store.in(1h));
  for (int i = 10'200; i < 14'000; ++i) {
    store.fill(i, i + 1, store.in(1h));
    store.evict(1);
  }
  EXPECT_GT(store.keyspace.policy().memory(), 0U);
  EXPECT_LT(store.keyspace.policy().memory(), 200U * 8);
}

}  // namespace
}  // namespace mayfly
