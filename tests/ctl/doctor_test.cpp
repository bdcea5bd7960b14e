#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "common/settings/setting.h"
#include "ctl/doctor/checks.h"

namespace mayfly::ctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Fields = std::map<std::string, std::string>;

// A sound primary, but for `fields`.
Observation node(Fields fields = {}, std::string name = "a:1") {
  fields.insert({{"role", "master"},
                 {"maxmemory", "1073741824"},
                 {"maxmemory_policy", "allkeys-lru"},
                 {"used_memory", "600000000"},
                 {"used_memory_rss", "650000000"},
                 {"repl_backlog_size", "10000000"}});
  std::string text;
  for (const auto& [field, value] : fields) text += field + ":" + value + "\r\n";
  return {.node = std::move(name), .info = NodeInfo{text}};
}

Observation replica(Fields fields = {}) {
  fields.insert({"role", "slave"});
  return node(std::move(fields), "b:1");
}

std::vector<std::string_view> checks(const std::vector<Observation>& nodes) {
  Settings settings;
  const SettingTable table{settings};
  std::vector<std::string_view> names;
  for (const Finding& finding : diagnose(nodes)) {
    names.push_back(finding.check);
    if (!finding.setting.empty()) {
      EXPECT_NE(table.find(finding.setting), nullptr) << finding.setting;
    }
  }
  return names;
}

std::string remedy(const std::vector<Observation>& nodes) { return diagnose(nodes).at(0).remedy; }

Fields curve(const char* half, const char* now, const char* twice, const char* fourfold) {
  return {{"estimated_hit_ratio_half", half},
          {"estimated_hit_ratio_current", now},
          {"estimated_hit_ratio_double", twice},
          {"estimated_hit_ratio_quadruple", fourfold}};
}

TEST(Doctor, FindsNothingInASoundPair) { EXPECT_THAT(checks({node(), replica()}), IsEmpty()); }

TEST(Doctor, SaysOnceWhatIsTrueOfSeveralNodes) {
  const std::vector nodes{node({{"maxmemory", "0"}}), replica({{"maxmemory", "0"}})};
  EXPECT_THAT(checks(nodes), ElementsAre("no-maxmemory"));
  EXPECT_THAT(diagnose(nodes)[0].nodes, ElementsAre("a:1", "b:1"));
}

TEST(Doctor, MindsFewTtlsOnlyUnderAVolatilePolicy) {
  const auto with = [](const char* policy, const char* keys) {
    return checks({node({{"maxmemory_policy", policy}, {"db0", keys}})});
  };
  EXPECT_THAT(with("volatile-ttl", "keys=1000,expires=249"), ElementsAre("few-ttls"));
  EXPECT_THAT(with("volatile-ttl", "keys=1000,expires=250"), IsEmpty());
  EXPECT_THAT(with("volatile-ttl", "keys=5,expires=0"), IsEmpty());
  EXPECT_THAT(with("allkeys-lfu", "keys=1000,expires=0"), IsEmpty());
}

TEST(Doctor, MindsAFullNodeOnlyIfItCannotEvict) {
  EXPECT_THAT(checks({node({{"used_memory", "1000000000"}})}), IsEmpty());
  EXPECT_THAT(checks({node({{"maxmemory_policy", "noeviction"}})}), IsEmpty());
  EXPECT_THAT(checks({node({{"maxmemory_policy", "noeviction"}, {"used_memory", "1000000000"}})}),
              ElementsAre("nearly-full"));
}

TEST(Doctor, WantsTenSecondsOfBacklogOnEveryNodeThatHasAPartner) {
  Observation busy = node({{"repl_backlog_size", "100000000"}});
  busy.stream_bytes_per_second = 1 << 20;
  EXPECT_THAT(checks({busy, replica()}), ElementsAre("small-backlog"));
  EXPECT_THAT(remedy({busy, replica()}), HasSubstr("repl-backlog-size 60mb"));
  busy.stream_bytes_per_second = 1e6;
  EXPECT_THAT(checks({busy, replica()}), IsEmpty());
  busy.stream_bytes_per_second = 1e9;
  EXPECT_THAT(checks({busy}), IsEmpty());
}

TEST(Doctor, CallsAKeyBigFromOneMegabyte) {
  Observation seen = node();
  seen.largest = {{0, "k", "list", (1 << 20) - 1}};
  EXPECT_THAT(checks({seen}), IsEmpty());
  ++seen.largest[0].bytes;
  EXPECT_THAT(checks({seen}), ElementsAre("big-keys"));
}

TEST(Doctor, AsksForMoreJitterThanThereIs) {
  Observation seen = node();
  seen.avalanche = {5000, 60s, 10s};
  seen.ttl_jitter_percent = 20;
  EXPECT_THAT(checks({seen}), ElementsAre("mass-expiry"));
  EXPECT_THAT(remedy({seen}), HasSubstr("ttl-jitter-percent 40"));
}

TEST(Doctor, ComparesClocksWithEachOtherAndAllowsForTheRoundTrip) {
  std::vector nodes{node(), replica()};
  nodes[0].clock_ahead = nodes[1].clock_ahead = 1h;
  EXPECT_THAT(checks(nodes), IsEmpty());
  nodes[1].clock_ahead -= 1s;
  EXPECT_THAT(checks(nodes), ElementsAre("clock-skew"));
  EXPECT_THAT(diagnose(nodes)[0].what, HasSubstr("behind"));
  nodes[1].clock_doubt = 900ms;
  EXPECT_THAT(checks(nodes), IsEmpty());
}

TEST(Doctor, DoesNotMistakeBuffersOrASmallNodeForFragmentation) {
  const Observation swollen = node({{"used_memory_rss", "1000000000"}});
  EXPECT_THAT(checks({swollen}), ElementsAre("fragmentation"));
  EXPECT_THAT(remedy({swollen}), HasSubstr("activedefrag yes"));
  EXPECT_THAT(
      checks({node({{"used_memory_rss", "1000000000"}, {"mem_replication_backlog", "300000000"}})}),
      IsEmpty());
  EXPECT_THAT(checks({node({{"used_memory", "1000"}, {"used_memory_rss", "30000000"}})}),
              IsEmpty());
}

TEST(Doctor, AdvisesTheSizeThatTheCurveFavours) {
  EXPECT_THAT(remedy({node(curve("0.3", "0.5", "0.8", "0.9"))}), HasSubstr("maxmemory 2048mb"));
  EXPECT_THAT(remedy({node(curve("0.3", "0.5", "0.52", "0.9"))}), HasSubstr("maxmemory 4096mb"));
  EXPECT_THAT(remedy({node(curve("0.9", "0.9", "0.9", "0.9"))}), HasSubstr("maxmemory 512mb"));
  EXPECT_THAT(checks({node(curve("0.8", "0.9", "0.92", "0.93"))}), IsEmpty());
}

TEST(Doctor, ReportsWhatIsBroken) {
  EXPECT_THAT(checks({node(), replica({{"master_link_status", "down"}})}),
              ElementsAre("link-down"));
  EXPECT_THAT(checks({node({{"aof_last_write_status", "err"}})}), ElementsAre("disk-failing"));
  EXPECT_THAT(checks({node({{"failover_enabled", "1"}})}), ElementsAre("no-primary"));
  EXPECT_THAT(checks({node({{"failover_enabled", "1"}, {"failover_primary", "a:1"}})}), IsEmpty());
  EXPECT_THAT(checks({{"a:1", "refused"}, replica()}), ElementsAre("unreadable", "no-primary"));
}

}  // namespace
}  // namespace mayfly::ctl
