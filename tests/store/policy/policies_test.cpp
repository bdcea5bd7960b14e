// Which keys each policy gives up, and what it remembers of them.
#include "tests/store/test_keyspace.h"

namespace mayfly {
namespace {

using enum EvictionPolicy;
using std::chrono::days;

constexpr EvictionPolicy kForAllKeys[] = {allkeys_lru, allkeys_lfu, allkeys_random,
                                          allkeys_adaptive};
constexpr EvictionPolicy kVolatile[] = {volatile_lru, volatile_lfu, volatile_random, volatile_ttl,
                                        volatile_adaptive};

std::string described(EvictionPolicy policy) { return "policy " + std::to_string(int(policy)); }

TEST(Policy, NoevictionGivesUpNothing) {
  TestKeyspace store;
  store.fill(0, 10, store.in(1h));
  EXPECT_EQ(store.evict(), std::nullopt);
}

TEST(Policy, AllkeysPoliciesCanEmptyEveryDatabase) {
  for (const auto policy : kForAllKeys) {
    SCOPED_TRACE(described(policy));
    TestKeyspace store{policy};
    store.fill(0, 500);
    store.fill(0, 3, store.in(1h), 7);
    store.evict(503);
    EXPECT_EQ(store.evict(), std::nullopt);
  }
}

TEST(Policy, VolatilePoliciesTakeOnlyKeysThatStillHaveADeadline) {
  for (const auto policy : kVolatile) {
    SCOPED_TRACE(described(policy));
    TestKeyspace store{policy};
    store.fill(0, 3000, store.in(1min));
    store.fill(3000, 3005, store.in(1h));
    store.fill(0, 5, store.in(1h), 2);
    store.evict(1);
    for (int i = 0; i < 3000; ++i) {
      if (const Entry* entry = store.db().peek(numbered(i))) store.db().set_deadline(*entry, {});
    }
    const int persisted = store.held(0, 3000);
    while (store.evict()) {
    }
    EXPECT_EQ(store.held(0, 3000), persisted);
    EXPECT_EQ(store.keyspace.size(), static_cast<std::size_t>(persisted));
  }
}

TEST(Policy, VolatilePoliciesFindARareKeyInAFewSteps) {
  for (const auto policy : kVolatile) {
    TestKeyspace store{policy};
    store.fill(0, 20'000);
    store.db().set("rare", "value", store.in(1h));
    TimeBudget budget{store.clock, 2};
    const Entry* victim = store.keyspace.policy().choose(budget).entry;
    EXPECT_EQ(victim, store.db().peek("rare")) << described(policy);
    EXPECT_FALSE(budget.over()) << described(policy);
  }
}

TEST(Policy, ForgetsCandidatesThatAreGone) {
  for (const auto policy : kForAllKeys) {
    TestKeyspace store{policy};
    store.fill(0, 2000);
    store.evict(10);
    store.keyspace.flush_all(Freeing::at_once);
    store.db(1).set("only", "value");
    store.keyspace.swap(0, 1);
    EXPECT_EQ(store.evict(), "only") << described(policy);
  }
}

TEST(Policy, TreatsDatabasesAsOne) {
  for (const auto policy : {allkeys_lru, allkeys_adaptive}) {
    TestKeyspace store{policy};
    store.fill(0, 500, {}, 9);
    store.fill(0, 4500);
    store.evict(2000);
    EXPECT_LT(store.held(0, 500, 9), 125) << described(policy);
  }
}

TEST(RandomPolicy, IsBlindToAgeAndDatabase) {
  TestKeyspace store{allkeys_random};
  store.fill(0, 1000, {}, 3);
  store.fill(0, 4000);
  store.evict(2500);
  EXPECT_NEAR(store.held(0, 1000, 3), 500, 80);
  EXPECT_NEAR(store.held(3000, 4000), 500, 80);
}

TEST(VolatileTtl, EvictsInExactOrderOfDeadline) {
  TestKeyspace store{volatile_ttl};
  for (int i = 0; i < 1000; ++i) store.fill(i, i + 1, store.in(1s), i % 3);
  for (int i = 0; i < 1000; ++i) store.fill(i, i + 1, store.in(1h + i * 1ms), i % 3);
  TimeBudget short_budget{store.clock, 4};
  EXPECT_EQ(store.keyspace.policy().choose(short_budget).outcome,
            Policy::Choice::Outcome::out_of_time);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(store.evict(), numbered(i));
}

TEST(Lru, TellsUsesApartWithinOneInstant) {
  TestKeyspace store{allkeys_lru};
  store.fill(0, 4000);
  store.use(2000, 4000);
  store.use(0, 2000);
  store.evict(1000);
  EXPECT_GT(store.held(0, 2000), 1980);
}

TEST(Lru, SparesAKeyThatWasUsedAfterItWasSampled) {
  TestKeyspace store{allkeys_lru};
  store.settings.eviction.samples = 64;
  store.fill(0, 40);
  store.evict(1);
  store.pass(1s);
  store.use(0, 20);
  const int used = store.held(0, 20);
  store.evict(15);
  EXPECT_EQ(store.held(0, 20), used);
}

TEST(IdleTime, IsExactForHoursWhateverTheTraffic) {
  TestKeyspace store;
  store.pass(7s);
  store.fill(0, 20);
  for (std::uint64_t second = 1; second <= 3 * 3600; ++second) {
    store.pass(1s);
    for (int i = 0; i < (second == 5 ? 30'000 : 1); ++i) store.use(1, 20);
    ASSERT_EQ(store.history(numbered(0)).idle_seconds, second);
  }
  EXPECT_EQ(store.history(numbered(1)).idle_seconds, 0U);
}

TEST(IdleTime, IsRoughlyRightForMonthsAndThenStaysOld) {
  for (const std::chrono::seconds step : {1000s, 16'384s, 65'536s, 10'000'000s}) {
    TestKeyspace store;
    store.fill(0, 2);
    for (auto idle = step; idle < days{900}; idle += step) {
      store.pass(step);
      const auto told = static_cast<double>(*store.history(numbered(0)).idle_seconds);
      ASSERT_GE(told, std::min<std::chrono::seconds>(idle, days{280}).count());
      ASSERT_LE(told, idle.count() + 4096);
    }
    store.use(1, 2);
    store.pass(3s);
    EXPECT_EQ(store.history(numbered(1)).idle_seconds, 3U);
  }
}

TEST(IdleTime, IgnoresTheWallClockAndSurvivesRenamesAndSwaps) {
  TestKeyspace store;
  store.fill(0, 1);
  store.fill(1, 30, {}, 1);
  store.clock.jump_wall(-days{3});
  DbIndex home = 0;
  for (int i = 0; i < 10'000; ++i) {
    store.clock.advance(1s);
    TimeBudget budget{store.clock, 1};
    store.keyspace.maintain(budget);
    store.db(home).take(store.db(home), *store.db(home).peek(numbered(0)), "moved");
    store.db(home).take(store.db(home), *store.db(home).peek("moved"), numbered(0));
    store.keyspace.swap(0, 1);
    home = 1 - home;
  }
  EXPECT_EQ(store.history(numbered(0), home).idle_seconds, 10'000U);
  for (int i = 1; i < 30; ++i)
    EXPECT_EQ(store.history(numbered(i), 1 - home).idle_seconds, 10'000U);
}

TEST(IdleTime, IsRestoredFromASnapshot) {
  TestKeyspace store;
  for (const auto policy : {allkeys_lru, allkeys_adaptive}) {
    store.switch_to(policy);
    Policy& in_use = store.keyspace.policy();
    for (const double idle : {0, 1, 1000, 10'000, 5'000'000}) {
      const auto told = in_use.history(in_use.restore({static_cast<std::uint64_t>(idle)}));
      EXPECT_NEAR(*told.idle_seconds, idle, idle / (policy == allkeys_lru ? 1000 : 10));
    }
    EXPECT_GT(in_use.history(in_use.restore({UINT64_MAX})).idle_seconds, 20'000'000U);
  }
}

TEST(IdleTime, IsCloseUnderTheAdaptivePolicy) {
  TestKeyspace store{allkeys_adaptive};
  store.fill(0, 1000);
  for (int second = 1; second <= 20'000; ++second) {
    store.pass(1s);
    ASSERT_NEAR(*store.history(numbered(999)).idle_seconds, second, 1 + second / 10.0);
  }
}

TEST(Lfu, CountsFromFiveAndLogarithmically) {
  TestKeyspace store{allkeys_lfu};
  store.fill(0, 2);
  EXPECT_EQ(store.history(numbered(0)).frequency, 5);
  for (int i = 0; i < 1000; ++i) store.use(0, 1);
  EXPECT_NEAR(*store.history(numbered(0)).frequency, 19, 6);
  store.settings.eviction.lfu_log_factor = 0;
  for (int i = 0; i < 100; ++i) store.use(1, 2);
  EXPECT_EQ(store.history(numbered(1)).frequency, 105);
  for (int i = 0; i < 200; ++i) store.use(1, 2);
  EXPECT_EQ(store.history(numbered(1)).frequency, 255);
}

TEST(Lfu, DecaysOnceEachPeriodHoweverTheClockMoves) {
  for (const int minutes : {2, 128, 256, 65'536}) {
    TestKeyspace store{allkeys_lfu};
    store.settings.eviction.lfu_log_factor = 0;
    store.settings.eviction.lfu_decay_time = 2;
    store.fill(0, 1);
    for (int i = 0; i < 250; ++i) store.use(0, 1);
    for (int step = 1; step < 400; ++step) {
      store.pass(minutes * 1min);
      ASSERT_EQ(store.history(numbered(0)).frequency, std::max(255 - step * minutes / 2, 0));
    }
  }
}

TEST(Lfu, NeverDecaysWithADecayTimeOfZero) {
  TestKeyspace store{allkeys_lfu};
  store.settings.eviction.lfu_decay_time = 0;
  store.fill(0, 1);
  store.pass(days{2});
  EXPECT_EQ(store.history(numbered(0)).frequency, 5);
}

TEST(Lfu, KeepsFrequentKeysOverRecentOnes) {
  TestKeyspace store{allkeys_lfu};
  store.fill(0, 500);
  for (int i = 0; i < 10; ++i) store.use(0, 500);
  store.fill(500, 3000);
  store.evict(1500);
  EXPECT_GT(store.held(0, 500), 490);
}

TEST(Policy, KnowsTheHotKeysAfterASwitchSweptOrNot) {
  constexpr EvictionPolicy kKinds[] = {allkeys_lru, allkeys_lfu, allkeys_adaptive};
  for (const auto from : kKinds) {
    for (const auto to : kKinds) {
      for (const bool swept : {false, true}) {
        TestKeyspace store{from};
        store.fill(0, 2000);
        for (int round = 0; round < 30; ++round) {
          store.pass(5s);
          store.use(0, 500);
        }
        store.switch_to(to);
        if (swept) store.pass(100ms);
        store.evict(800);
        EXPECT_GT(store.held(0, 500), 490) << described(from) << " to " << described(to);
      }
    }
  }
}

TEST(Policy, StillEvictsAfterSwitchesTooQuickToTranslateEveryKey) {
  TestKeyspace store{allkeys_lru};
  store.fill(0, 60'000);
  for (const auto policy : {allkeys_lfu, allkeys_adaptive, allkeys_lru}) store.switch_to(policy);
  store.pass(10s);
  store.use(0, 500);
  store.evict(20'000);
  EXPECT_EQ(store.held(0, 60'000), 40'000);
  EXPECT_GT(store.held(0, 500), 490);
}

TEST(Policy, KeepsHistoryThroughTwoSwitchesAtOnce) {
  TestKeyspace store{allkeys_lru};
  store.fill(0, 100);
  store.pass(1000s);
  store.switch_to(allkeys_adaptive);
  store.switch_to(volatile_lru);
  for (int i = 0; i < 100; ++i) EXPECT_NEAR(*store.history(numbered(i)).idle_seconds, 1000, 100);
}

TEST(Adaptive, GivesUpLargeKeysFirstUnlessBytesAreWhatCounts) {
  for (const auto goal : {EvictionGoal::misses, EvictionGoal::missed_bytes}) {
    TestKeyspace store{allkeys_adaptive};
    store.settings.eviction.goal = goal;
    for (int i = 0; i < 1000; ++i) {
      store.db().set(numbered(i), std::string(2000, 'v'));
      store.fill(1000 + i, 1001 + i);
    }
    store.evict(600);
    EXPECT_NEAR(store.held(0, 1000), goal == EvictionGoal::misses ? 400 : 700, 70);
  }
}

TEST(Adaptive, GivesUpKeysThatAreAboutToExpire) {
  TestKeyspace store{allkeys_adaptive};
  for (int i = 0; i < 1000; ++i) {
    store.fill(i, i + 1, Deadline::at(store.clock.now() + 101s - i * 100ms));
    store.fill(1000 + i, 1001 + i, store.in(1h));
    store.pass(100ms);
  }
  store.evict(600);
  EXPECT_LT(store.held(0, 1000), 470);
}

TEST(Adaptive, CountsItsGhostsAndKnowsAKeyThatComesBack) {
  TestKeyspace store{allkeys_adaptive};
  store.fill(0, 2000);
  std::string victim;
  for (int i = 2000; i < 3000; ++i) {
    store.fill(i, i + 1);
    victim = *store.evict();
  }
  const std::size_t ghosts = store.keyspace.used_memory() - store.keyspace.database(0).memory();
  EXPECT_NEAR(ghosts, 4 * 2000, 500);
  store.db().set(victim, "value");
  store.db().set("stranger", "value");
  EXPECT_GT(store.history(victim).frequency, store.history("stranger").frequency);
}

TEST(Adaptive, TakesAnyFrequencyFromASnapshot) {
  TestKeyspace store{allkeys_adaptive};
  Policy& policy = store.keyspace.policy();
  for (const std::uint8_t frequency : {0, 5, 6, 12, 20, 255}) {
    const auto told = policy.history(policy.restore({.frequency = frequency}));
    EXPECT_EQ(told.frequency, std::clamp<int>(frequency, 5, 12));
  }
}

TEST(RecentUses, AreReportedOnlyWhenAskedForAndWithinTheLimit) {
  TestKeyspace store;
  RecentUses& uses = store.keyspace.recent_uses();
  store.fill(0, 1000);
  store.pass(1s);
  store.use(0, 1000);
  EXPECT_EQ(uses.take_report(500), "");
  store.pass(1s);
  store.use(0, 1000);
  const auto report = uses.take_report(0);
  EXPECT_NEAR(report.size(), 500, 30);
  EXPECT_TRUE(uses.apply_report(report));
  EXPECT_FALSE(uses.apply_report(report.substr(0, report.size() - 1)));
  EXPECT_FALSE(uses.apply_report("short"));
}

}  // namespace
}  // namespace mayfly
