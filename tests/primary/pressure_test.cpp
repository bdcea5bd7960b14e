// How writers are slowed when replicas, eviction or expiry fall behind.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <list>

#include "replication/replication_log.h"
#include "server/node.h"
#include "store/keyspace.h"
#include "tests/support/cluster.h"
#include "tests/support/replies.h"

namespace mayfly {
namespace {

constexpr std::int64_t kKilobyte = 1024;
constexpr std::int64_t kLag = 256 * kKilobyte;
const std::string kThrottled = fmt::format("--repl-throttle-lag {} --repl-backlog-size 64kb", kLag);

// Clients that have each sent a whole pipeline.
class Writers {
 public:
  // `request` makes the nth request of them all.
  Writers(Cluster& cluster, int clients, int depth, const std::function<std::string(int)>& request)
      : expected_{clients * depth} {
    for (int client = 0; client < clients; ++client) {
      std::string pipeline;
      for (int i = 0; i < depth; ++i) pipeline += request(client * depth + i);
      clients_.emplace_back(cluster.timeline(), cluster.network(), cluster.primary().address())
          .send_bytes(pipeline);
    }
  }

  int answered() {
    for (Client& client : clients_) {
      while (const auto reply = client.take()) {
        EXPECT_THAT(*reply, IsOk());
        ++answered_;
      }
    }
    return answered_;
  }
  bool done() { return answered() == expected_; }

 private:
  std::list<Client> clients_;
  int expected_;
  int answered_ = 0;
};

std::string set_16kb(int number) {
  return encode_request({"SET", fmt::to_string(number % 10), std::string(16 * kKilobyte, 'x')});
}

std::int64_t lag_of(Cluster& cluster, std::size_t replica) {
  return cluster.primary().node().repl_log().offset() -
         cluster.replica(replica).node().repl_log().offset();
}

// The first replica's link works for a moment in each period. Returns its worst lag.
std::int64_t run_with_slow_replica(Cluster& cluster, Writers& writers, Duration period) {
  std::int64_t worst = 0;
  for (int round = 0; round < 1000 && !writers.done(); ++round) {
    cluster.cut_link(cluster.replica(0));
    cluster.advance(period);
    worst = std::max(worst, lag_of(cluster, 0));
    cluster.heal();
    cluster.advance(1ms);
  }
  return worst;
}

TEST(Throttle, ASlowReplicaSlowsTheWritersAndNeedsNoFullSync) {
  Cluster cluster{{.replicas = 1, .flags = kThrottled}};
  cluster.primary().run({"CONFIG", "SET", "client-output-buffer-limit", "replica 1mb 0 0"});
  cluster.advance(2s);
  cluster.network().conditions.lag = 1ms;
  Writers writers{cluster, 100, 4, set_16kb};
  EXPECT_LT(run_with_slow_replica(cluster, writers, 100ms), kLag + 100 * kKilobyte);
  EXPECT_TRUE(writers.done());
  EXPECT_EQ(cluster.primary().number("sync_full"), 1);
  EXPECT_GT(cluster.primary().number("repl_throttled_ms"), 700);
}

TEST(Throttle, AValueThatIsSlowToCrossTheLinkDoesNotFreeTheWriters) {
  Cluster cluster{{.replicas = 1, .flags = kThrottled}};
  cluster.advance(2s);
  cluster.network().conditions = {.lag = 100ms, .window = 32 * kKilobyte};
  const auto set = [](int /*number*/) {
    return encode_request({"SET", "k", std::string(1024 * kKilobyte, 'x')});
  };
  Writers writers{cluster, 1, 4, set};
  cluster.advance(800ms);
  EXPECT_GT(lag_of(cluster, 0), kLag);
  EXPECT_EQ(writers.answered(), 1);
}

TEST(Throttle, ReadersGoOnAndADeadReplicaHoldsWritersOnlyBriefly) {
  Cluster cluster{{.replicas = 1, .flags = kThrottled}};
  cluster.advance(2s);
  cluster.replica(0).set_frozen(true);
  Writers writers{cluster, 50, 4, set_16kb};
  cluster.advance(100ms);
  EXPECT_THAT(cluster.primary().run("DBSIZE"), IsBetween(1, 10));
  EXPECT_LT(writers.answered(), 25);
  cluster.advance(500ms);
  EXPECT_TRUE(writers.done());
}

TEST(Throttle, AReplicaFarSlowerThanAnotherIsLeftBehind) {
  Cluster cluster{{.replicas = 2, .flags = kThrottled}};
  cluster.advance(2s);
  const Duration began = cluster.timeline().now();
  cluster.network().conditions.lag = 1ms;
  Writers writers{cluster, 100, 4, set_16kb};
  EXPECT_GT(run_with_slow_replica(cluster, writers, 100ms), 4 * kLag);
  EXPECT_LT(cluster.timeline().now() - began, 1s);
  EXPECT_EQ(lag_of(cluster, 1), 0);
}

TEST(Throttle, AReplicaThatIsFarBehindCatchesUpWithoutStoppingTheWriters) {
  Cluster cluster{{.replicas = 1, .flags = kThrottled}};
  cluster.advance(2s);
  cluster.replica(0).set_frozen(true);
  Writers earlier{cluster, 1, 200, set_16kb};
  ASSERT_TRUE(cluster.run_until([&] { return earlier.done(); }));
  cluster.replica(0).set_frozen(false);
  cluster.network().conditions.lag = 20ms;
  const std::int64_t behind = lag_of(cluster, 0);
  ASSERT_TRUE(cluster.run_until([&] { return lag_of(cluster, 0) < behind - 2 * kLag; }));
  cluster.advance(20ms);

  Writers writers{cluster, 4, 100, set_16kb};
  ASSERT_TRUE(cluster.run_until([&] { return lag_of(cluster, 0) < 2 * kLag; }));
  EXPECT_GT(writers.answered(), 20);
  EXPECT_FALSE(writers.done());
}

// One client writes up to 16 MB a second, and each step of the snapshot takes up to `delay`.
// Returns how many writes were answered by the time that the replica was in step, or time was up.
int write_during_full_sync(Cluster& cluster, Duration delay, Duration patience) {
  Machine& primary = cluster.primary();
  primary.run({"CONFIG", "SET", "client-output-buffer-limit", "replica 1mb 0 0"});
  Machine& replica = cluster.add();
  primary.file_worker().set_lag(delay);
  replica.run({"REPLICAOF", primary.address().host, fmt::to_string(primary.address().port)});
  Client writer = primary.connect();
  writer.send_bytes(set_16kb(0));
  int answered = 0;
  for (const Duration end = cluster.timeline().now() + patience; cluster.timeline().now() < end;) {
    cluster.advance(1ms);
    if (writer.take()) writer.send_bytes(set_16kb(++answered));
    if (replica.info("master_link_status") == "up") break;
  }
  return answered;
}

TEST(Throttle, WritersThatOutranAFullSyncAreSlowedDuringTheNext) {
  Cluster cluster{{.flags = kThrottled}};
  write_during_full_sync(cluster, 100ms, 20s);
  EXPECT_EQ(cluster.replica(0).info("master_link_status"), "up");
  EXPECT_THAT(cluster.primary().number("sync_full"),
              testing::AllOf(testing::Gt(1), testing::Lt(6)));
}

TEST(Throttle, AFullSyncThatNoRateWouldSaveStopsSlowingTheWriters) {
  Cluster cluster{{.flags = "--repl-throttle-lag 1mb --repl-backlog-size 64kb"}};
  EXPECT_GT(write_during_full_sync(cluster, 60s, 6s), 1500);
  EXPECT_EQ(cluster.replica(0).info("master_link_status"), "down");
  EXPECT_GT(cluster.primary().number("repl_throttled_ms"), 500);
  EXPECT_LT(cluster.primary().number("repl_throttled_ms"), 2500);
}

TEST(Throttle, CanBeTurnedOff) {
  Cluster cluster{{.replicas = 1, .flags = "--repl-throttle-lag 0"}};
  cluster.advance(2s);
  cluster.replica(0).set_frozen(true);
  Writers writers{cluster, 1, 600, set_16kb};
  cluster.settle();
  EXPECT_TRUE(writers.done());
}

// Notes the most that the data has taken at any write. The keyspace keeps a pointer to it, so a
// test kills the node before it ends.
class Peak final : public ChangeObserver {
 public:
  explicit Peak(Keyspace& keyspace) : keyspace_{keyspace} { keyspace.observe(*this); }

  void changed(DbIndex /*db*/, std::string_view /*key*/, const Event& /*event*/) override {
    memory = std::max(memory, keyspace_.used_memory());
    keys = std::max(keys, keyspace_.size());
    at_each_write();
  }

  std::size_t memory = 0;
  std::size_t keys = 0;
  std::function<void()> at_each_write = [] {};

 private:
  Keyspace& keyspace_;
};

TEST(Eviction, IsNotOutrunByLargeWritesThatDisplaceSmallKeys) {
  constexpr std::size_t kLimit = 1024 * kKilobyte;
  Cluster cluster{{.flags = "--maxmemory 1mb --maxmemory-policy allkeys-lru"}};
  Writers small{cluster, 1, 15'000, [](int number) {
                  return encode_request({"SET", fmt::to_string(number), std::string(50, 'x')});
                }};
  ASSERT_TRUE(cluster.run_until([&] { return small.done(); }));
  Peak peak{cluster.primary().node().keyspace()};
  cluster.primary().clock().set_reading_cost(50us);

  Writers large{cluster, 10, 10, [](int number) {
                  return encode_request(
                      {"SET", fmt::format("large{}", number), std::string(16 * kKilobyte, 'x')});
                }};
  ASSERT_TRUE(cluster.run_until([&] { return large.done(); }));
  EXPECT_LT(peak.memory, kLimit * 105 / 100 + 2 * 20 * kKilobyte);
  cluster.primary().kill();
}

// After the pause all the writers run in one turn, which takes 200 ms. Their keys live for one.
TEST(Expiry, KeepsUpWithManyPipeliningWriters) {
  Cluster cluster;
  Peak peak{cluster.primary().node().keyspace()};
  peak.at_each_write = [&] { cluster.primary().clock().jump_wall(10us); };
  cluster.primary().run("CLIENT PAUSE 10 WRITE");
  Writers writers{cluster, 200, 100, [](int number) {
                    return encode_request({"SET", fmt::to_string(number), "v", "PX", "1"});
                  }};
  ASSERT_TRUE(cluster.run_until([&] { return writers.done(); }));
  EXPECT_LT(peak.keys, 2000U);
  cluster.primary().kill();
}

}  // namespace
}  // namespace mayfly
