#include "store/types/stream.h"

#include <fmt/format.h>

#include <map>

#include "store/record_digests.h"
#include "tests/store/types/loose_value.h"

namespace mayfly {
namespace {

struct Numbered {
  std::uint64_t key;
  std::uint64_t value;
};

using Numbers = std::map<std::uint64_t, std::uint64_t>;

Numbers numbers_in(const SharedTree<Numbered>& tree) {
  Numbers numbers;
  for (auto at = tree.first(); at; at.next()) {
    EXPECT_TRUE(numbers.empty() || numbers.rbegin()->first < at->key);
    numbers.emplace(at->key, at->value);
  }
  return numbers;
}

TEST(SharedTree, ActsLikeAMapAndLeavesItsCopiesAlone) {
  const Trial trial{.steps = 16'000};
  Random random{1};
  SharedTree<Numbered> tree;
  Numbers model;
  std::vector<std::pair<SharedTree<Numbered>, Numbers>> copies;
  for (int step = 0; step < trial.steps; ++step) {
    const std::uint64_t key = random.chance(0.3) ? 4000 + step / 2 : random.below(12'000);
    const auto after = model.lower_bound(key);
    const auto found_after = tree.at_or_after(key);
    ASSERT_EQ(found_after ? found_after->key : 0, after != model.end() ? after->first : 0);
    const auto above = model.upper_bound(key);
    const auto found_before = tree.at_or_before(key);
    ASSERT_EQ(found_before ? found_before->key : 0,
              above != model.begin() ? std::prev(above)->first : 0);
    ASSERT_EQ(tree.find(key) != nullptr, model.contains(key));

    if (!trial.grows(step, random)) {
      if (after == model.end()) continue;
      tree.erase(after->first);
      model.erase(after);
    } else if (model.contains(key)) {
      tree.edit(key, [&](Numbered& item) { item.value = ++model[key]; });
    } else {
      tree.insert({key, model[key]});
    }
    if (trial.checks_all(step)) copies.emplace_back(tree, model);
  }
  copies.emplace_back(tree, model);
  for (const auto& [copy, then] : copies) {
    EXPECT_EQ(copy.size(), then.size());
    EXPECT_TRUE(numbers_in(copy) == then);
  }
}

TEST(SharedTree, GivesBackItsMemory) {
  SharedTree<Numbered> tree;
  for (std::uint64_t key = 0; key < 5000; ++key) tree.insert({key, 0});
  EXPECT_LT(tree.memory(), 5000 * (sizeof(Numbered) + 4));
  for (std::uint64_t key = 0; key < 5000; ++key) tree.erase(key);
  EXPECT_LT(tree.memory(), 256U);
}

using Texts = std::vector<std::string>;

std::map<StreamId, Texts> entries_in(const StreamEntries& entries, StreamIdRange range,
                                     Direction direction) {
  std::map<StreamId, Texts> found;
  entries.visit_while(range, direction, [&](const StreamEntry& entry) {
    const auto added = found.try_emplace(entry.id()).first;
    EXPECT_TRUE(added ==
                (direction == Direction::forward ? std::prev(found.end()) : found.begin()));
    entry.for_each_text([&](std::string_view text) { added->second.emplace_back(text); });
    return true;
  });
  return found;
}

TEST(StreamEntries, ActLikeAMap) {
  const Texts numbers{"0",  "-1", "-0", "007", "999999999999999999", "-99999999999999999",
                      "64", "+1", "",   "1.5", "9223372036854775807"};
  for (const StreamNodeLimits limits : {StreamNodeLimits{4096, 100}, {0, 3}, {0, 0}}) {
    Random random{2};
    StreamEntries entries;
    std::map<StreamId, Texts> model;
    StreamId id{1, UINT64_MAX - 2};
    for (int step = 0; step < 1500; ++step) {
      id = random.chance(0.8) ? *id.next() : StreamId{id.ms + 1 + random.below(300), random()};
      Texts texts{"name", numbers[random.below(numbers.size())]};
      if (random.chance(0.2)) texts.insert(texts.end(), 2, random_text(random, 100));
      entries.append(id, std::vector<std::string_view>(texts.begin(), texts.end()), limits);
      model[id] = texts;
      if (const auto some = model.lower_bound({random.below(id.ms), 0}); random.chance(0.3)) {
        ASSERT_TRUE(entries.erase(some->first));
        ASSERT_FALSE(entries.erase(some->first));
        model.erase(some);
      } else if (random.chance(0.02)) {
        const std::uint64_t kept = model.size() * 9 / 10;
        entries.erase_oldest(entries.count_to_trim({.max_length = kept}));
        while (model.size() > kept) model.erase(model.begin());
      }
      ASSERT_EQ(entries.size(), model.size());
      ASSERT_EQ(entries.counters().first_id, model.empty() ? StreamId{} : model.begin()->first);
      if (step % 100 != 0) continue;
      const StreamIdRange range{{random.below(id.ms), 0}, {id.ms - random.below(id.ms) / 8, 0}};
      auto wanted = model;
      std::erase_if(wanted,
                    [&](const auto& e) { return e.first < range.first || e.first > range.last; });
      ASSERT_TRUE(entries_in(entries, range, Direction::forward) == wanted);
      ASSERT_TRUE(entries_in(entries, range, Direction::backward) == wanted);
    }
    EXPECT_TRUE(entries_in(entries, {}, Direction::forward) == model);
  }
}

TEST(StreamEntries, TakeFewBytesBeyondTheirValues) {
  constexpr std::size_t kEntries = 5000;
  const std::string_view fields[] = {"a long name for a field", "sixteen letters.", "n", "123456"};
  StreamEntries entries;
  for (std::uint64_t i = 0; i < kEntries; ++i) entries.append({i + 1, 0}, fields, {4096, 100});
  EXPECT_LT(entries.memory(), kEntries * 30);
}

std::uint64_t digest_of(LargeValue::Walk& walk) {
  DatabaseDigests digests;
  RecordDigester sink{digests};
  sink.begin({.type = ValueType::stream});
  while (walk.step(sink)) {
  }
  EXPECT_TRUE(sink.end());
  return digests[0].sum;
}

TEST(StreamWalk, GivesTheStreamAsItWasWhenTheWalkWasMade) {
  const std::string_view fields[] = {"name", "value"};
  LooseValue<Stream> stream;
  stream->add_group("g", {});
  const auto add_pending = [&](std::uint64_t first, std::uint64_t end, std::string_view name) {
    stream->edit_group("g", [&](ConsumerGroup& group) {
      const ConsumerNumber consumer = group.add_consumer(name, 0);
      for (std::uint64_t ms = first; ms < end; ++ms) group.assign({ms, 0}, consumer, 1, 1);
      return true;
    });
  };
  for (std::uint64_t ms = 1; ms < 1500; ++ms) stream->append({ms, 0}, fields);
  add_pending(1, 1500, "first");
  const LargeValue& value = stream.entry().large_value();
  const std::uint64_t before = digest_of(*value.walk());

  const auto walk = value.walk();
  stream->append({2000, 0}, fields);
  stream->erase({700, 0});
  stream->erase_oldest(150);
  add_pending(500, 900, "second");
  EXPECT_NE(digest_of(*value.walk()), before);
  stream->remove_group("g");
  EXPECT_EQ(digest_of(*walk), before);
}

TEST(ConsumerGroup, OrdersALongPendingListByIdleTimeALittleAtATime) {
  ConsumerGroup group{"g", {}};
  const ConsumerNumber consumer = group.add_consumer("c", 0);
  for (std::int64_t n = 1; n <= 3000; ++n) {
    group.assign({static_cast<std::uint64_t>(n), 0}, consumer, 5000 - n, 1);
  }
  EXPECT_LT(group.by_delivery_time().size(), 1500U);
  group.acknowledge({1, 0});
  group.acknowledge({3000, 0});
  group.release({2999, 0}, 1);
  while (!group.has_ordered_all()) group.by_delivery_time();
  EXPECT_EQ(group.by_delivery_time().size(), 2997U);
  EXPECT_EQ(group.by_delivery_time().front().key.second, (StreamId{2998, 0}));
  group.remove_consumer(consumer);
  EXPECT_TRUE(group.by_delivery_time().empty());
  EXPECT_EQ(group.pending().size(), 1U);
}

TEST(StreamProducers, ForgetMessagesByCountAndByAge) {
  StreamProducers producers;
  producers.set_window({.seconds = 10, .messages = 2});
  producers.record("stopped", "only", {1000, 0});
  for (const std::uint64_t n : {1U, 2U, 3U}) producers.record("busy", fmt::to_string(n), {1000, n});
  EXPECT_EQ(producers.find("busy", "1", 1000), std::nullopt);
  EXPECT_EQ(producers.find("busy", "2", 10'999), (StreamId{1000, 2}));
  EXPECT_EQ(producers.find("busy", "2", 11'000), std::nullopt);
  producers.record("busy", "4", {11'000, 0});
  EXPECT_EQ(producers.all().size(), 1U);
  EXPECT_EQ(producers.message_count(), 1U);
}

}  // namespace
}  // namespace mayfly
