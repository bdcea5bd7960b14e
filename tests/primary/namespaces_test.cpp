// What namespaces promise: reserves, keys that are never evicted, limits and jitter.
#include <fmt/format.h>

#include "common/info.h"
#include "tests/primary/store_keys.h"
#include "tests/support/replies.h"
#include "tests/support/trio.h"

namespace mayfly {
namespace {

using testing::HasSubstr;

constexpr const char* kEvicting[] = {"allkeys-lru",      "allkeys-lfu",       "allkeys-random",
                                     "allkeys-adaptive", "volatile-lru",      "volatile-lfu",
                                     "volatile-random",  "volatile-adaptive", "volatile-ttl"};

std::int64_t figure(Machine& machine, std::string_view name, std::string_view part) {
  const std::string line = machine.info(fmt::format("namespace_{}", name));
  for (const auto& [each, value] : Info::parts(line)) {
    if (each == part) return parse_integer(value).value();
  }
  throw std::runtime_error{line};
}

// The victims' keys are the oldest and the first to expire, so every policy would pick them.
TEST(Namespaces, AFloodTakesNothingFromAReserveOrAQueueEvenAfterAFailover) {
  for (const std::string policy : kEvicting) {
    SCOPED_TRACE(policy);
    Trio trio{
        "--maxmemory 400kb --namespace team team: reserve 100kb "
        "--namespace jobs jobs: evict no --maxmemory-policy " +
        policy};
    store(trio.first, "team:", 300, "EX 1000");
    store(trio.first, "jobs:", 300, "EX 1000");
    EXPECT_EQ(store(trio.first, "flood:", 3000, "EX 2000"), 0);
    trio.settled();
    trio.first.kill();
    Machine& next = trio.await_primary();
    EXPECT_EQ(store(next, "more:", 3000, "EX 2000"), 0);
    EXPECT_EQ(figure(next, "team", "keys"), 300);
    EXPECT_EQ(figure(next, "jobs", "keys"), 300);
    EXPECT_NEAR(next.number("used_memory"), 400 * 1024, 2000);
  }
}

TEST(Namespaces, WhatIsOverAReserveCanGoAndWhatIsUnusedIsForOthers) {
  for (const std::string policy : kEvicting) {
    SCOPED_TRACE(policy);
    Cluster cluster{{.flags = "--maxmemory 400kb --namespace team team: reserve 100kb "
                              "--namespace idle idle: reserve 300kb --maxmemory-policy " +
                              policy}};
    Machine& primary = cluster.primary();
    store(primary, "team:", 1200, "EX 1000");
    EXPECT_EQ(figure(primary, "team", "keys"), 1200);
    store(primary, "idle:", 1200, "EX 1000");
    store(primary, "flood:", 3000, "EX 2000");
    EXPECT_NEAR(figure(primary, "team", "bytes"), 100 * 1024, 300);
    EXPECT_EQ(figure(primary, "team", "evictions"), 1200 - figure(primary, "team", "keys"));
    EXPECT_EQ(figure(primary, "idle", "keys"), 1200);
  }
}

TEST(Namespaces, WithOnlyProtectedKeysLeftWritesAreRefused) {
  Cluster cluster{{.flags = "--maxmemory 100kb --maxmemory-policy allkeys-adaptive "
                            "--namespace jobs jobs: evict no"}};
  EXPECT_GT(store(cluster.primary(), "jobs:", 600), 100);
  EXPECT_THAT(cluster.primary().run("SET other v"), IsError("OOM"));
  EXPECT_EQ(cluster.primary().number("evicted_keys"), 0);
}

TEST(Namespaces, TheAdaptivePolicyKeepsNoGhostsForKeysThatItMayNotEvict) {
  Cluster cluster{{.flags = "--maxmemory-policy allkeys-adaptive --namespace jobs j: evict no"}};
  Machine& primary = cluster.primary();
  primary.run({"EVAL", "for i = 1, 50000 do redis.call('SET', 'j:' .. i, 'v') end", "0"});
  primary.run(fmt::format("CONFIG SET maxmemory {}", primary.number("used_memory") + 50'000));
  EXPECT_EQ(store(primary, "flood:", 20'000), 0);
  EXPECT_THAT(primary.run("DBSIZE"), IsBetween(50'100, 50'250));
}

TEST(Namespaces, ALimitEvictsOnlyItsOwnKeysHoweverFewTheyAre) {
  for (const std::string policy : kEvicting) {
    SCOPED_TRACE(policy);
    Cluster cluster{{.replicas = 1,
                     .flags = "--namespace small small: limit 10kb --maxmemory-policy " + policy}};
    Machine& primary = cluster.primary();
    primary.run({"EVAL", "for i = 1, 20000 do redis.call('SETEX', i, 900, 'v') end", "0"});
    EXPECT_EQ(store(primary, "small:", 500, "EX 1000"), 0);
    cluster.settle();
    EXPECT_NEAR(figure(primary, "small", "bytes"), 10 * 1024 - 150, 150);
    EXPECT_EQ(primary.number("evicted_keys"), figure(primary, "small", "evictions"));
    EXPECT_EQ(figure(cluster.replica(0), "small", "bytes"), figure(primary, "small", "bytes"));
    EXPECT_THAT(primary.run({"SET", "small:huge", std::string(11'000, 'x')}), IsError("OOM"));
  }
}

TEST(Namespaces, AKeyThatOutgrowsTheLimitGoesBeforeAnyOther) {
  Cluster cluster{{.flags = "--maxmemory-policy allkeys-lru --namespace r r: limit 200kb"}};
  store(cluster.primary(), "r:", 500);
  cluster.primary().run("SETBIT r:bitmap 8000000 1");
  cluster.settle();
  EXPECT_EQ(figure(cluster.primary(), "r", "keys"), 500);
  EXPECT_THAT(cluster.primary().run("EXISTS r:bitmap"), IsInteger(0));
}

TEST(Namespaces, AFullQueueRefusesOnlyWritesThatWouldAddToIt) {
  Cluster cluster{{.flags = "--maxmemory-policy allkeys-lru --namespace q q: evict no limit 10kb"}};
  Machine& primary = cluster.primary();
  primary.run("SET outside v");
  Client late = primary.connect();
  late.run("MULTI");
  late.run("RPUSH q:jobs late");
  for (int jobs = 0; !primary.run({"RPUSH", "q:jobs", kValue}).is_error(); ++jobs) {
    ASSERT_LT(jobs, 1000);
  }
  EXPECT_THAT(late.run("EXEC").text, HasSubstr("limit of namespace 'q'"));
  for (const auto* adds :
       {"SET q:new v", "MSET a 1 q:new 2", "COPY q:jobs q:copy", "RENAME outside q:in",
        "EVAL 'return redis.call(\"RPUSH\", \"q:jobs\", 1)' 0"}) {
    EXPECT_THAT(primary.run(adds), IsError("OOM")) << adds;
  }
  for (const auto* other : {"SET a v", "COPY q:jobs copy", "RENAME q:jobs q:b", "RENAME q:b q:jobs",
                            "LMOVE q:jobs q:taken LEFT LEFT", "LMOVE q:jobs elsewhere LEFT LEFT",
                            "DEL q:jobs", "SET q:new v"}) {
    EXPECT_FALSE(primary.run(other).is_error()) << other;
  }
  EXPECT_EQ(figure(primary, "q", "refusals"), 7);
}

TEST(Namespaces, DueKeysGoBeforeALimitRefusesAWrite) {
  Cluster cluster{{.flags = "--active-expire-mode off --namespace q q: evict no limit 10kb"}};
  EXPECT_GT(store(cluster.primary(), "q:brief", 100, "PX 10"), 0);
  cluster.advance(20ms);
  EXPECT_EQ(store(cluster.primary(), "q:", 30), 0);
  EXPECT_GT(figure(cluster.primary(), "q", "expiries"), 0);
}

TEST(Namespaces, ANewOneProtectsAtOnceAndALoweredLimitIsReachedInSlices) {
  Cluster cluster{{.flags = "--maxmemory-policy allkeys-random"}};
  Machine& primary = cluster.primary();
  store(primary, "jobs:", 1000);
  store(primary, "pages:", 3000);
  primary.clock().set_reading_cost(100us);
  EXPECT_THAT(primary.run("CONFIG SET maxmemory 600kb namespace 'jobs jobs: evict no'"), IsOk());
  EXPECT_THAT(primary.run("SET new v"), IsOk());
  EXPECT_THAT(text_of(primary.run("NAMESPACE STATS")), HasSubstr("\"keys\", 1000,"));
  primary.run("CONFIG SET namespace 'pages pages: limit 20kb'");
  EXPECT_THAT(primary.run("DBSIZE"), IsBetween(2000, 4001));
  cluster.advance(2s);
  EXPECT_LE(figure(primary, "pages", "bytes"), 20 * 1024);
  EXPECT_EQ(figure(primary, "jobs", "keys"), 1000);
}

TEST(Namespaces, CountHitsAndMissesAndKeepThemThroughAChange) {
  Cluster cluster{{.flags = "--namespace a a:"}};
  Machine& primary = cluster.primary();
  primary.run("SET a:1 v");
  primary.run("MGET a:1 a:1 a:2 b:1");
  primary.run("CONFIG SET namespace 'a a: reserve 1mb ; b b:'");
  EXPECT_EQ(figure(primary, "a", "hits"), 2);
  EXPECT_EQ(figure(primary, "a", "misses"), 1);
  EXPECT_THAT(primary.run("MEMORY USAGE a:1"), IsInteger(figure(primary, "a", "bytes")));
  primary.run("CONFIG RESETSTAT");
  EXPECT_EQ(figure(primary, "a", "hits"), 0);
}

TEST(Namespaces, JitterReplacesTheGlobalOne) {
  Cluster cluster{{.flags = "--ttl-jitter-percent 10 --namespace locks lock: jitter 0 "
                            "--namespace pages page: jitter 50"}};
  const auto least_ttl = [&](std::string_view write, std::string_view key) {
    std::int64_t least = INT64_MAX;
    for (int i = 0; i < 100; ++i) {
      cluster.primary().run(write);
      least = std::min(least, cluster.primary().run({"TTL", key}).integer);
    }
    return least;
  };
  EXPECT_EQ(least_ttl("SET lock:1 v EX 100", "lock:1"), 100);
  EXPECT_EQ(least_ttl("MSETEX 2 page:1 v lock:1 v EX 100", "lock:1"), 100);
  EXPECT_NEAR(least_ttl("SET other v EX 100", "other"), 91, 1);
  EXPECT_NEAR(least_ttl("EXPIRE page:1 100", "page:1"), 53, 3);
}

TEST(Namespaces, AMemberWithOthersIsUnhealthy) {
  Trio trio;
  trio.first.run("CONFIG SET namespace 'jobs jobs: evict no'");
  trio.cluster.advance(1s);
  EXPECT_EQ(trio.second.info("failover_faults"), "other-settings");
}

}  // namespace
}  // namespace mayfly
