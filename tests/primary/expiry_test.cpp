// A primary deletes what is due, in each mode, and tells the stream.
#include <fmt/format.h>

#include "server/node.h"
#include "store/keyspace.h"
#include "tests/primary/store_keys.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(IndexedExpiry, DeletesAKeyInTheMillisecondAfterItsDeadline) {
  Cluster cluster;
  store(cluster.primary(), "lasting", 1000, "EX 3600");
  cluster.primary().run("SET brief x PX 250");
  cluster.primary().take_stream();

  cluster.advance(250ms);
  EXPECT_THAT(cluster.primary().take_stream(), IsEmpty());
  cluster.advance(1ms);
  EXPECT_THAT(cluster.primary().take_stream(), ElementsAre("DEL brief"));
}

TEST(IndexedExpiry, NoticesAJumpOfTheWallClock) {
  Cluster cluster;
  cluster.primary().run("SET a x EX 3600");
  cluster.primary().clock().jump_wall(2h);
  cluster.advance(100ms);
  EXPECT_EQ(cluster.primary().node().keyspace().size(), 0U);
}

TEST(SampledExpiry, GoesOnWhileOverAQuarterOfASampleIsDue) {
  Cluster cluster{{.flags = "--active-expire-mode sampled"}};
  store(cluster.primary(), "brief", 1000, "PX 10");
  cluster.advance(99ms);
  EXPECT_THAT(cluster.primary().run("DBSIZE"), IsInteger(1000));
  cluster.advance(2ms);
  EXPECT_THAT(cluster.primary().run("DBSIZE"), IsInteger(0));
}

TEST(SampledExpiry, IsSlowToFindRareKeys) {
  Cluster cluster{{.flags = "--active-expire-mode sampled"}};
  store(cluster.primary(), "lasting", 2000, "EX 3600");
  store(cluster.primary(), "brief", 100, "PX 10");
  cluster.advance(1s);
  EXPECT_THAT(cluster.primary().run("DBSIZE"), IsBetween(2050, 2099));
  cluster.advance(30s);
  EXPECT_THAT(cluster.primary().run("DBSIZE"), IsInteger(2000));
}

TEST(LazyExpiry, LogsTheDeletionBeforeTheCommandsOwnEffect) {
  Cluster cluster{{.flags = "--active-expire-mode off"}};
  cluster.primary().take_stream();
  cluster.primary().run("SET n 7 PX 10");
  cluster.primary().take_stream();
  cluster.advance(510ms);
  EXPECT_EQ(cluster.primary().number("expiry_lag_ms"), 500);

  EXPECT_THAT(cluster.primary().run("INCR n"), IsInteger(1));
  EXPECT_THAT(cluster.primary().take_stream(), ElementsAre("DEL n", "INCR n"));
}

TEST(LazyExpiry, KeysNamesEachLiveKeyOnceWhileTheTableShrinks) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Cluster cluster{{.flags = "--active-expire-mode off", .seed = seed}};
    store(cluster.primary(), "lasting", 4, "");
    store(cluster.primary(), "brief", 30, "PX 10");
    cluster.advance(11ms);
    EXPECT_EQ(cluster.primary().run("KEYS *").items.size(), 4U);
    EXPECT_THAT(cluster.primary().run("DBSIZE"), IsInteger(4));
  }
}

TEST(Jitter, ShortensRelativeTtlsAndReplicasGetTheOutcome) {
  Cluster cluster{{.replicas = 1, .flags = "--ttl-jitter-percent 20"}};
  store(cluster.primary(), "key", 50, "EX 100");
  cluster.primary().run("SET fixed x PXAT 1900000000000");
  cluster.settle();

  std::set<std::int64_t> ttls;
  for (int i = 0; i < 50; ++i) {
    const std::string question = fmt::format("PTTL key{}", i);
    const ReplyValue ttl = cluster.primary().run(question);
    EXPECT_THAT(ttl, IsBetween(80'000, 100'000));
    EXPECT_EQ(cluster.replica(0).run(question), ttl);
    ttls.insert(ttl.integer);
  }
  EXPECT_GT(ttls.size(), 40U);
  EXPECT_THAT(cluster.primary().run("PEXPIRETIME fixed"), IsInteger(1'900'000'000'000));
}

}  // namespace
}  // namespace mayfly
