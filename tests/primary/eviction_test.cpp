// When a primary evicts, and what it reports of its memory.
#include <fmt/format.h>

#include "tests/primary/store_keys.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

constexpr std::size_t kKilobyte = 1024;

TEST(Eviction, ALoweredLimitIsReachedInSlicesWhileClientsAreServed) {
  Cluster cluster{{.replicas = 1, .flags = "--maxmemory-policy allkeys-lru"}};
  Machine& primary = cluster.primary();
  store(primary, "key", 3000);
  primary.clock().set_reading_cost(50us);

  primary.run("CONFIG SET maxmemory 100kb");
  EXPECT_THAT(primary.run("SET new x"), IsOk());
  EXPECT_THAT(primary.run("DBSIZE"), IsBetween(2000, 2999));
  cluster.advance(1s);
  EXPECT_LE(primary.number("used_memory"), 100 * 1024);
  EXPECT_THAT(primary.run("DBSIZE"), IsBetween(250, 500));
  EXPECT_THAT(cluster.replica(0).run("KEYS *"),
              IsStringsInAnyOrder(strings_of(primary.run("KEYS *"))));
}

TEST(Eviction, DueKeysGoBeforeALiveKeyIsEvictedOrAWriteRefused) {
  for (const std::string policy : {"noeviction", "allkeys-random"}) {
    Cluster cluster{
        {.flags = "--active-expire-mode off --maxmemory 200kb --maxmemory-policy " + policy}};
    store(cluster.primary(), "brief", 600, "PX 10");
    cluster.advance(1s);
    store(cluster.primary(), "lasting", 600);
    EXPECT_EQ(cluster.primary().run("KEYS *").items.size(), 600U) << policy;
    EXPECT_EQ(cluster.primary().number("evicted_keys"), 0) << policy;
  }
}

TEST(Eviction, AVolatilePolicyWithNoVictimRefusesOnlyWhatAdds) {
  Cluster cluster{{.flags = "--maxmemory 100kb --maxmemory-policy volatile-adaptive"}};
  store(cluster.primary(), "key", 600);
  EXPECT_THAT(cluster.primary().run("SET new x"), IsError("OOM"));
  EXPECT_THAT(cluster.primary().run("GET key0"), IsBulk(kValue));
  EXPECT_THAT(cluster.primary().run("DEL key0"), IsInteger(1));
}

TEST(Eviction, IsNotCausedByWhatIsKeptForAStalledReplica) {
  Cluster cluster{{.replicas = 1, .flags = "--maxmemory 100kb --maxmemory-policy allkeys-lru"}};
  cluster.cut_link(cluster.replica(0));
  for (int round = 0; round < 20; ++round) store(cluster.primary(), "key", 200);
  EXPECT_EQ(cluster.primary().number("evicted_keys"), 0);
}

TEST(Eviction, AValueLargerThanMaxmemoryIsRefusedAndEvictsNothing) {
  Cluster cluster{{.flags = "--maxmemory 200kb --maxmemory-policy allkeys-lru"}};
  Machine& primary = cluster.primary();
  const std::string value(300 * kKilobyte, 'x');
  primary.run("SET kept v");
  EXPECT_THAT(primary.run({"SET", "k", value}), IsError("OOM"));
  EXPECT_THAT(primary.run({"HSET", "k", "field", value}), IsError("OOM"));
  EXPECT_THAT(primary.run({"EVAL", "return redis.call('SET', 'k', ARGV[1])", "0", value}),
              IsError("OOM"));
  EXPECT_THAT(primary.run("SETRANGE k 300000 x"), IsError("ERR"));
  EXPECT_THAT(primary.run("SETBIT k 3000000 1"), IsError("ERR"));
  EXPECT_THAT(primary.run("GETBIT k 3000000"), IsInteger(0));
  EXPECT_THAT(primary.run({"ECHO", value}), IsBulk(value));
  EXPECT_THAT(primary.run("KEYS *"), IsStrings({"kept"}));
}

TEST(Eviction, AKeyThatOutgrowsMaxmemoryGoesAlone) {
  Cluster cluster{{.replicas = 1, .flags = "--maxmemory 200kb --maxmemory-policy allkeys-lru"}};
  Machine& primary = cluster.primary();
  const std::string part(120 * kKilobyte, 'x');
  primary.run("SET kept v");
  primary.run({"RPUSH", "list", part});
  primary.run({"RPUSH", "list", part});
  primary.run({"SET", "string", std::string(170 * kKilobyte, 'x')});
  primary.run({"APPEND", "string", std::string(29 * kKilobyte, 'x')});
  cluster.advance(100ms);
  EXPECT_THAT(cluster.replica(0).run("KEYS *"), IsStrings({"kept"}));
}

// With keys drawn evenly, a cache that holds some share of them hits that often.
TEST(Eviction, InfoEstimatesTheHitRatioAtOtherSizes) {
  Cluster cluster{{.flags = "--maxmemory 256kb --maxmemory-policy allkeys-lru"}};
  Machine& primary = cluster.primary();
  constexpr int kKeys = 3000;
  for (int i = 0; i < 20'000; ++i) {
    const auto key = fmt::to_string(cluster.timeline().random().below(kKeys));
    primary.run({"SET", key, kValue, "NX", "GET"});
    if (i % 1000 == 0) cluster.advance(100ms);
  }
  const double share = static_cast<double>(primary.run("DBSIZE").integer) / kKeys;
  EXPECT_NEAR(std::stod(primary.info("estimated_hit_ratio_half")), share / 2, 0.06);
  EXPECT_NEAR(std::stod(primary.info("estimated_hit_ratio_current")), share, 0.06);
  EXPECT_NEAR(std::stod(primary.info("estimated_hit_ratio_double")), share * 2, 0.1);
}

}  // namespace
}  // namespace mayfly
