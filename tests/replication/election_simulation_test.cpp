// Random faults from a seed. MAYFLY_SEEDS sets how many to try, and MAYFLY_FIRST_SEED the first.
#include <gtest/gtest.h>

#include <cstdlib>

#include "common/numbers.h"
#include "tests/replication/election_group.h"

namespace mayfly::election {
namespace {

std::uint64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  const auto number = text ? parse_integer(text) : otherwise;
  EXPECT_TRUE(number && *number >= 0) << name << " must be a whole number";
  return static_cast<std::uint64_t>(std::max<std::int64_t>(number.value_or(0), 0));
}

// The group promises to survive any loss on a minority, and the loss of data alone wherever an
// undamaged member still holds what was committed.
bool is_survivable(SimulatedGroup& group, MemberId victim, Loss loss) {
  std::size_t undamaged = 0;
  bool has_copy = false;
  for (MemberId id = 0; id < group.size(); ++id) {
    if (id == victim || group[id].damaged) continue;
    ++undamaged;
    has_copy = has_copy || group.holds_committed(id);
  }
  return undamaged > group.size() / 2 || (loss != Loss::everything && has_copy);
}

void inject_fault(SimulatedGroup& group, Random& random) {
  const auto any = [&] { return random.below(group.size()); };
  const MemberId id = random.chance(0.4) ? group.primary().value_or(any()) : any();
  SimulatedGroup::Member& member = group[id];
  if (!member.election) return group.start(id);
  switch (random.below(12)) {
    case 0:
    case 1:
    case 2: {
      const auto loss = static_cast<Loss>(random.below(4));
      group.crash(id, is_survivable(group, id, loss) ? loss : Loss::nothing);
      if (random.chance(0.7)) group.start(id);
      return;
    }
    case 3:
      return group.isolate(id);
    case 4:
      for (std::size_t i = 0; i < group.size(); ++i) group.cut(any(), any());
      return;
    case 5:
      member.frozen_until = group.now() + 1ms * random.below(1500);
      return;
    case 6:
      member.busy_until = group.now() + 1ms * random.below(random.chance(0.2) ? 7000 : 2000);
      return;
    case 7: {
      const auto deadline = group.clock(id) + 1ms * random.below(300);
      if (member.election->hand_over({any(), deadline, random.chance(0.5)})) group.step(id);
      return;
    }
    case 8:
      group.conditions = {.max_delay = random.chance(0.3) ? 250ms : 10ms,
                          .max_sync = random.chance(0.2) ? 500ms : 10ms,
                          .loss = random.chance(0.5) ? random.fraction() / 3 : 0,
                          .stragglers = 0.05};
      return;
    case 9:
      group.start_all();
      return;
    default:
      return group.heal();
  }
}

void simulate(std::uint64_t seed) {
  constexpr std::size_t kSizes[] = {3, 5, 3, 2, 3, 4, 3, 1, 3, 5, 3, 7, 3, 6};
  Random random{seed};
  SimulatedGroup group{kSizes[seed % std::size(kSizes)], random()};
  for (MemberId id = 0; id < group.size(); ++id) {
    group[id].clock_rate = random.chance(0.5) ? 0.95 : 1.05;
    if (random.chance(0.15)) group[id].timeout = random.chance(0.5) ? 250ms : 700ms;
    if (id > 0 && random.chance(0.15)) group[id].profile.priority = 0;
  }
  group.conditions.stragglers = 0.02;
  group.start_all();
  group.run_for(1ms * random.below(1500));
  for (int i = 0; i < 25; ++i) {
    inject_fault(group, random);
    group.run_for(1ms * random.below(random.chance(0.5) ? 30 : 700));
  }

  group.heal();
  group.conditions = {};
  group.start_all();
  for (MemberId id = 0; id < group.size(); ++id) group[id].busy_until = {};
  const bool live = group.commit_a_write(15s) && group.run_until([&] { return group.converged(); });
  ASSERT_EQ(group.breach(), "");
  ASSERT_TRUE(live) << group.status(0).why_no_primary;
}

TEST(ElectionSimulation, StaysSafeUnderFaultsAndLivesOnceHealed) {
  const std::uint64_t first = setting("MAYFLY_FIRST_SEED", 0);
  const std::uint64_t count = setting("MAYFLY_SEEDS", 200);
  for (std::uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    simulate(seed);
  }
}

}  // namespace
}  // namespace mayfly::election
