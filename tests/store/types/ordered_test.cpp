#include <algorithm>
#include <deque>
#include <map>

#include "store/types/list.h"
#include "store/types/sorted_set.h"
#include "tests/store/types/loose_value.h"

namespace mayfly {
namespace {

RankRange random_range(Random& random, std::size_t size, std::size_t longest) {
  return RankRange{0, size}.slice(Direction::forward, random.below(size + 1),
                                  random.below(longest + 1));
}

template <typename Container>
auto at(Container& container, std::size_t index) {
  return container.begin() + static_cast<std::ptrdiff_t>(index);
}

TEST(List, AgreesWithADeque) {
  Random random{5};
  for (const Trial& trial : kTrials) {
    LooseValue<List> list{trial.settings};
    std::deque<std::string> texts;
    std::deque<std::string_view> model;
    for (int step = 0; step < trial.steps; ++step) {
      const std::string_view item = texts.emplace_back(random_text(random, trial.choices));
      if (!trial.grows(step, random)) {
        const auto range = random_range(random, model.size(), random.chance(0.001) ? 400 : 1);
        list->erase(range);
        model.erase(at(model, range.first), at(model, range.end));
      } else if (random.chance(0.9)) {
        const bool front = random.chance(0.5);
        list->push(front ? Direction::forward : Direction::backward, {&item, 1});
        front ? model.push_front(item) : model.push_back(item);
      } else if (const auto index = random.below(model.size() + 1); index % 2 == model.size() % 2) {
        list->insert(index, item);
        model.insert(at(model, index), item);
      } else {
        list->replace(index, item);
        model[index] = item;
      }
      ASSERT_EQ(list.view().size(), model.size());
      auto range = random_range(random, model.size(), 10);
      list.view().visit_while(range, Direction::backward, [&](std::string_view held) {
        return held == model[range.end - 1] && range.end-- > 0;
      });
      ASSERT_EQ(range.size(), 0U);
      if (!trial.checks_all(step)) continue;
      ASSERT_TRUE(std::ranges::equal(list.elements(), model, {}, &OwnedElement::name));
    }
  }
}

TEST(List, TakesThePackedFormAgainAtHalfItsLimit) {
  LooseValue<List> list{{.list_max_listpack_size = 8}};
  for (int i = 0; i < 8; ++i) list->push_back("item");
  EXPECT_EQ(list.view().encoding(), "listpack");
  list->push_back("last");
  list->erase({0, 4});
  EXPECT_EQ(list.view().encoding(), "quicklist");
  list->erase({0, 1});
  EXPECT_EQ(list.view().encoding(), "listpack");
  EXPECT_EQ(list.view().at(3), "last");
}

// Members in order, as a sorted vector.
class Ranking {
 public:
  using Member = std::pair<double, std::string_view>;

  std::size_t rank(const Member& member) const {
    return static_cast<std::size_t>(std::lower_bound(order.begin(), order.end(), member) -
                                    order.begin());
  }
  std::optional<double> erase(const std::string& name) {
    const auto score = std::exchange(scores_[name], std::nullopt);
    if (score) order.erase(at(order, rank({*score, name})));
    return score;
  }
  std::optional<double> set(const std::string& name, double score) {
    const auto old = erase(name);
    const auto held = scores_.insert_or_assign(name, score).first;
    order.insert(at(order, rank({score, name})), {score, held->first});
    return old;
  }

  std::deque<Member> order;

 private:
  std::map<std::string, std::optional<double>> scores_;
};

TEST(SortedSet, AgreesWithASortedVector) {
  Random random{6};
  for (Trial trial : kTrials) {
    trial.steps = std::min(trial.steps, 10'000);
    LooseValue<SortedSet> zset{trial.settings};
    Ranking model;
    for (int step = 0; step < trial.steps; ++step) {
      const auto name = random_text(random, trial.choices);
      const double score = random.chance(0.5) ? double(random.below(9)) - 4 : random.fraction();
      if (trial.grows(step, random)) {
        ASSERT_EQ(zset->set(name, score), model.set(name, score));
        ASSERT_EQ(zset.view().score(name), score);
      } else if (random.chance(0.9)) {
        ASSERT_EQ(zset->erase(name), model.erase(name).has_value());
      } else {
        const auto range = random_range(random, model.order.size(), step % 50 == 0 ? 200 : 4);
        zset->erase(range);
        for (std::size_t i = 0; i < range.size(); ++i) {
          model.erase(std::string{model.order[range.first].second});
        }
      }
      ASSERT_EQ(zset.view().size(), model.order.size());
      ASSERT_EQ(zset.view().count_before(score, name), model.rank({score, name}));
      ASSERT_EQ(zset.view().count_before(ScoreBound{score, false}), model.rank({score, ""}));
      ASSERT_EQ(zset.view().count_before(ScoreBound{score, true}), model.rank({score, "~"}));
      auto range = random_range(random, model.order.size(), 10);
      zset.view().for_each(range, Direction::backward, [&](const Element& each) {
        if (Ranking::Member{each.score, each.name} == model.order[range.end - 1]) --range.end;
      });
      ASSERT_EQ(range.size(), 0U);
      if (!trial.checks_all(step)) continue;
      const auto as_member = [](const auto& each) {
        return Ranking::Member{each.score, each.name};
      };
      ASSERT_TRUE(std::ranges::equal(zset.elements(), model.order, {}, as_member));
    }
  }
}

TEST(SortedSet, FindsTheSameRankForANameInEitherFormEvenIfScoresDiffer) {
  for (const std::uint64_t scores : {1, 7}) {
    Random random{7};
    LooseValue<SortedSet> packed{kAlwaysPacked};
    LooseValue<SortedSet> large;
    for (int i = 1000; i < 1600; ++i) {
      const auto score = static_cast<double>(random.below(scores));
      packed->set(std::to_string(i), score);
      large->set(std::to_string(i), score);
    }
    for (std::size_t i = 0; i < 600; ++i) {
      const std::string name = std::to_string(1000 + i);
      const NameBound bound{name, i % 2 == 1};
      ASSERT_EQ(packed.view().count_before(bound), large.view().count_before(bound));
      ASSERT_TRUE(scores > 1 || large.view().count_before(bound) == i + i % 2);
    }
  }
}

}  // namespace
}  // namespace mayfly
