#include <algorithm>
#include <map>
#include <set>

#include "store/types/hash.h"
#include "store/types/member_table.h"
#include "store/types/set.h"
#include "tests/store/types/loose_value.h"

namespace mayfly {
namespace {

TEST(Hash, AgreesWithAMap) {
  Random random{1};
  for (const Trial& trial : kTrials) {
    LooseValue<Hash> hash{trial.settings};
    std::map<std::string, std::string> model;
    for (int step = 0; step < trial.steps; ++step) {
      const auto field = random_text(random, trial.choices);
      const auto known = model.find(field);
      ASSERT_EQ(hash.view().get(field),
                known == model.end() ? std::nullopt : std::optional{known->second});
      if (trial.grows(step, random)) {
        const auto value = random_text(random, trial.choices);
        ASSERT_EQ(hash->set(field, value), model.insert_or_assign(field, value).second);
      } else {
        ASSERT_EQ(hash->erase(field), model.erase(field) == 1);
      }
      ASSERT_EQ(hash.view().size(), model.size());
      if (!trial.checks_all(step)) continue;
      std::map<std::string, std::string> held;
      for (const auto& each : hash.elements()) held.emplace(each.name, each.value);
      ASSERT_EQ(held, model);
    }
  }
}

void check_set(const Trial& trial, FunctionRef<std::string(Random&)> make_member) {
  Random random{2};
  LooseValue<Set> set{trial.settings};
  std::set<std::string> model;
  for (int step = 0; step < trial.steps; ++step) {
    const auto member = make_member(random);
    ASSERT_EQ(set.view().contains(member), model.contains(member));
    if (trial.grows(step, random)) {
      ASSERT_EQ(set->add(member), model.insert(member).second);
    } else {
      ASSERT_EQ(set->erase(member), model.erase(member) == 1);
    }
    ASSERT_EQ(set.view().size(), model.size());
    if (!trial.checks_all(step)) continue;
    std::set<std::string> held;
    for (const auto& each : set.elements()) held.insert(each.name);
    ASSERT_EQ(held, model);
  }
}

TEST(Set, AgreesWithAStandardSet) {
  for (const Trial& trial : kTrials) {
    check_set(trial, [&](Random& random) { return random_text(random, trial.choices); });
  }
}

TEST(Set, OfIntegersOfAnyWidthAgreesWithAStandardSet) {
  for (const Trial& trial : {kTrials[0], Trial{kAlwaysPacked, 20'000, 40'000}}) {
    check_set(trial, [&](Random& random) {
      const auto number = static_cast<std::int64_t>(random.below(trial.choices)) - 4;
      return std::to_string(random.chance(0.98) ? number : number << (16 * random.below(4)));
    });
  }
}

TEST(Hash, LeavesThePackedFormJustPastEachLimit) {
  LooseValue<Hash> many;
  for (int i = 0; i < 512; ++i) many->set(std::to_string(i), std::string(64, 'v'));
  EXPECT_EQ(many.view().encoding(), "listpack");
  many->set("one more", "");
  EXPECT_EQ(many.view().encoding(), "hashtable");

  LooseValue<Hash> wide;
  wide->set("field", std::string(65, 'v'));
  EXPECT_EQ(wide.view().encoding(), "hashtable");
}

TEST(Set, OfIntegersBecomesAListpackOnlyIfItIsSmallEnough) {
  for (const auto& [size, encoding] : {std::pair{127, "listpack"}, {128, "hashtable"}}) {
    LooseValue<Set> set;
    for (int i = 0; i < size; ++i) set->add(std::to_string(i));
    EXPECT_EQ(set.view().encoding(), "intset");
    set->add("007");
    EXPECT_EQ(set.view().encoding(), encoding);
  }
}

TEST(MemberTable, ScanFindsEveryLastingMemberWhileTheTableGrowsAndShrinks) {
  Random random{3};
  for (int round = 0; round < 20; ++round) {
    MemberTable table{random()};
    for (int i = 0; i < 200; ++i) table.put("lasting" + std::to_string(i), "");
    std::set<std::string> seen;
    std::size_t passing = 0;
    std::uint64_t cursor = 0;
    do {
      const std::size_t wanted = random.chance(0.5) ? 0 : random.below(2000);
      while (passing < wanted) table.put(std::to_string(passing++), "");
      while (passing > wanted) table.erase(std::to_string(--passing));
      cursor = table.scan(cursor, [&](const Element& each) {
        if (each.name.starts_with("lasting")) seen.emplace(each.name);
      });
    } while (cursor != 0);
    ASSERT_EQ(seen.size(), 200U);
  }
}

TEST(MemberTable, DrawsEachMemberEquallyOften) {
  constexpr int kMembers = 100;
  constexpr int kDrawsEach = 2000;
  Random random{4};
  MemberTable table{random()};
  for (int i = 0; i < 50 * kMembers; ++i) table.put(std::to_string(i), "");
  for (int i = kMembers; i < 50 * kMembers; ++i) table.erase(std::to_string(i));
  std::map<std::string_view, int> draws;
  for (int i = 0; i < kMembers * kDrawsEach; ++i) ++draws[table.random(random).name];
  ASSERT_EQ(draws.size(), std::size_t{kMembers});
  // Five standard deviations.
  for (const auto& [name, count] : draws) EXPECT_NEAR(count, kDrawsEach, 225) << name;
}

}  // namespace
}  // namespace mayfly
