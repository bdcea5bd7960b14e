// The promise of a drill's one-address clients fails on the histories that it is there to catch.

#include <gtest/gtest.h>

#include "ctl/drill/verdict.h"

namespace mayfly::ctl::drill {
namespace {

constexpr Terms kStrict{.lossless = true, .longest_downtime = 1500ms};

Write write_at(Moment acknowledged) { return {.sent = acknowledged, .acknowledged = acknowledged}; }

// Node a is killed at 100 ms and is back at 3 s. Node b lives, and has a primary again at 600 ms.
History failover() {
  return {.nodes = {"a", "b"},
          .one_address = {{0, {write_at(90ms), write_at(3050ms)}, {{100ms, 3s}}},
                          {1, {write_at(95ms), write_at(600ms), write_at(1s), write_at(2s)}, {}}},
          .actions = {{100ms, "a is killed", true}},
          .end = 3100ms};
}

bool kept(const History& history, const Terms& terms = kStrict) {
  const Promise promise = judge(history, terms).promises.back();
  EXPECT_EQ(promise.name, "one-address");
  return promise.kept;
}

TEST(DrillOneAddress, TheTimeForWhichAMemberIsAwayIsNotDowntime) {
  EXPECT_TRUE(kept(failover()));
  EXPECT_EQ(judge(failover(), kStrict).one_address_downtime, 1100ms);
}

TEST(DrillOneAddress, EveryLiveMembersClientMustGoOnWriting) {
  History history = failover();
  history.one_address[1].writes.pop_back();
  EXPECT_FALSE(kept(history));
}

TEST(DrillOneAddress, ALostWriteBreaksOnlyALosslessDrill) {
  History history = failover();
  history.one_address[0].writes[0].lost = true;
  EXPECT_FALSE(kept(history));
  EXPECT_TRUE(kept(history, {}));
}

}  // namespace
}  // namespace mayfly::ctl::drill
