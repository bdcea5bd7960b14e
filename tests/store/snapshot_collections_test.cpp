// Large values that are changed in place while a snapshot is writing them, or defragmented.
#include <algorithm>
#include <map>
#include <tuple>

#include "store/snapshot.h"
#include "store/types/hash.h"
#include "store/types/list.h"
#include "store/types/set.h"
#include "store/types/sorted_set.h"
#include "tests/store/test_keyspace.h"

namespace mayfly {
namespace {

constexpr Event kEvent{EventClass::generic, "event"};
constexpr std::size_t kMegabyte = std::size_t{1} << 20;

using Elements = std::vector<std::tuple<std::string, std::string, double, Deadline>>;
using Contents = std::map<std::string, Elements>;

class Lane final : public RecordSink {
 public:
  explicit Lane(Contents& contents) : contents_{contents} {}

  void begin(const RecordHeader& header) override {
    const auto [place, added] = contents_.try_emplace(std::string{header.key});
    EXPECT_TRUE(added) << header.key << " was written twice";
    elements_ = &place->second;
    header_ = header;
  }
  void add(const Element& each) override {
    if (is_string() && !elements_->empty()) {
      std::get<0>(elements_->front()) += each.name;
    } else {
      elements_->emplace_back(each.name, each.value, each.score, each.deadline);
    }
  }
  Status end() override {
    EXPECT_EQ(is_string() ? std::get<0>(elements_->front()).size() : elements_->size(),
              header_.size);
    if (header_.type != ValueType::list) std::ranges::sort(*elements_);
    elements_ = nullptr;
    return {};
  }
  bool open() const { return elements_ != nullptr; }

 private:
  bool is_string() const { return header_.type == ValueType::string; }

  Contents& contents_;
  Elements* elements_ = nullptr;
  RecordHeader header_;
};

struct Recording final : SnapshotSink {
  RecordSink& whole() override {
    held_back += sliced_lane.open() ? 1 : 0;
    return whole_lane;
  }
  RecordSink& sliced() override { return sliced_lane; }

  Contents contents;
  Lane whole_lane{contents};
  Lane sliced_lane{contents};
  int held_back = 0;  // Whole records that came while a sliced one was open.
};

class Store : public TestKeyspace {
 public:
  using TestKeyspace::TestKeyspace;

  // Also checks the memory that the keyspace counts against its entries.
  Contents contents() {
    Contents all;
    Lane lane{all};
    std::size_t memory = 0;
    std::uint64_t cursor = 0;
    do {
      cursor = db().scan(cursor, [&](const Entry& entry) {
        EXPECT_TRUE(write_record(record_header(0, entry), entry, lane));
        memory += entry.memory();
      });
    } while (cursor != 0);
    EXPECT_EQ(keyspace.totals().all().entry_memory, memory);
    return all;
  }

  bool step(Snapshot& snapshot) {
    TimeBudget budget{clock, 1};
    return snapshot.advance(budget);
  }
  void finish(Snapshot& snapshot) {
    while (step(snapshot)) {
    }
  }

  std::string member() {
    const std::size_t number = random.below(6000);
    return std::to_string(number) + std::string(number % 4 == 0 ? 200 : 20, 'm');
  }

  // Each makes one change to "key", which adds to it if `grows`.
  void change_list(bool grows) {
    auto list = db().edit_or_create<List>("key");
    const std::size_t size = list->view().size();
    const std::size_t at = random.chance(0.5) ? random.below(size + 1) : random.below(2) * size;
    if (grows) return list.change(kEvent)->insert(at, member());
    const std::size_t count = std::min<std::size_t>(size, random.chance(0.01) ? 300 : 1);
    const std::size_t first = std::min(at, size - count);
    if (count > 0) list.change(kEvent)->erase({first, first + count});
  }
  void change_set(bool grows) {
    auto set = db().edit_or_create<Set>("key");
    grows ? set.change(kEvent)->add(member()) : set.change(kEvent)->erase(member());
  }
  void change_sorted_set(bool grows) {
    auto zset = db().edit_or_create<SortedSet>("key");
    const std::size_t size = zset->view().size();
    if (grows) {
      zset.change(kEvent)->set(member(), static_cast<double>(random.below(50)) - 25);
    } else if (size > 0 && random.chance(0.1)) {
      const std::size_t first = random.below(size);
      zset.change(kEvent)->erase({first, std::min(size, first + random.below(9))});
    } else {
      zset.change(kEvent)->erase(member());
    }
  }
  void change_hash(bool grows) {
    auto hash = db().edit_or_create<Hash>("key");
    const std::string field = member();
    const Deadline deadline =
        timed && random.chance(0.5) ? in(1h + random.below(999) * 1s) : Deadline{};
    if (!grows) {
      hash.change(kEvent)->erase(field);
    } else if (timed && random.chance(0.3) && hash->view().find(field)) {
      hash.change(kEvent)->set_deadline(field, deadline);
    } else {
      hash.change(kEvent)->set(field, member(), deadline);
    }
  }
  void change_string(bool grows) {
    auto string = db().edit_or_create<String>("key");
    const std::string text = member();
    if (grows || string->view().size() < text.size()) return string.change(kEvent)->append(text);
    if (random.chance(0.002)) return string.change(kEvent)->assign(text);
    const std::size_t at = random.below(string->view().size() - text.size() + 1);
    text.copy(string.change(kEvent)->bytes(at, text.size()).data() + at, text.size());
  }

  bool timed = false;  // Whether a hash's fields get deadlines.
};

class EveryType : public testing::TestWithParam<void (Store::*)(bool)> {
 protected:
  static void change(Store& store, int times, double growth) {
    for (int i = 0; i < times; ++i) (store.*GetParam())(store.random.chance(growth));
  }
};

// The value grows, shrinks to nothing and grows again, at several paces, and may be renamed away.
TEST_P(EveryType, IsWrittenAsItWasAtTheCutHoweverItChanges) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Store store{EvictionPolicy::noeviction, seed};
    store.timed = seed % 2 == 0;
    change(store, 3000, 1);
    const Contents at_cut = store.contents();
    Recording recording;
    Snapshot snapshot{store.keyspace, recording, std::nullopt};
    store.timed = seed != 1;
    change(store, 1, 1);
    ASSERT_TRUE(store.db().find("key")->large_value().pinned());
    const int pace = 1 << seed;
    for (int step = 0; store.step(snapshot); ++step) {
      if (step * pace < 12'000)
        change(store, pace, seed % 3 == 0 ? 0.8 : seed % 3 == 1 ? 0.02 : 0.5);
      if (seed == 5 && step == 9) store.db().take(store.db(), *store.db().find("key"), "other");
      if (seed == 6 && step == 9) store.db().remove("key");
    }
    ASSERT_TRUE(recording.contents == at_cut) << "seed " << seed;
    EXPECT_EQ(snapshot.memory(), 0U);
    store.contents();
  }
}

TEST_P(EveryType, HasOnlyWhatIsTouchedKeptForASnapshot) {
  Store store;
  change(store, 6000, 1);
  const std::size_t whole = store.keyspace.used_memory();
  Recording recording;
  {
    const Snapshot snapshot{store.keyspace, recording, std::nullopt};
    change(store, 4, 0);
    change(store, 1, 1);
    EXPECT_TRUE(recording.contents.empty());
    EXPECT_GT(snapshot.memory(), 0U);
    EXPECT_LT(snapshot.memory(), whole / 5);
  }
  change(store, 100, 0.5);
  EXPECT_FALSE(store.db().find("key")->large_value().pinned());
}

TEST_P(EveryType, IsUnchangedByDefragmentingWhileItIsWrittenTo) {
  Store store;
  Store twin;
  store.timed = twin.timed = true;
  for (Store* each : {&store, &twin}) {
    change(*each, 3000, 1);
    for (int i = 0; i < 300; ++i) {
      each->db().edit_or_create<Hash>(numbered(i)).change(kEvent)->set("f", std::string(100, 'v'));
      each->db().set(numbered(1000 + i), std::string(5000, 'v'));
    }
  }
  store.db().set("ballast", std::string(16 * kMegabyte, 'v'));
  store.pass(1s);
  twin.pass(1s);
  store.db().remove("ballast");
  store.freer.wait_until_idle();
  const Entry* before = store.db().find(numbered(1000));
  for (int turn = 0; store.keyspace.defragmenter().passes() == 0; ++turn) {
    ASSERT_LT(turn, 10'000);
    store.clock.advance(100ms);
    twin.clock.advance(100ms);
    TimeBudget budget{store.clock, 8};
    store.keyspace.maintain(budget);
    twin.random = store.random;
    change(store, 2, 0.9);
    change(twin, 2, 0.9);
  }
  EXPECT_NE(store.db().find(numbered(1000)), before);
  EXPECT_TRUE(store.contents() == twin.contents());
  for (int i = 0; i < 10; ++i) store.pass(1s);
  EXPECT_EQ(store.keyspace.defragmenter().passes(), 1U);
}

INSTANTIATE_TEST_SUITE_P(LargeValues, EveryType,
                         testing::Values(&Store::change_list, &Store::change_set,
                                         &Store::change_sorted_set, &Store::change_hash,
                                         &Store::change_string));

TEST(Snapshot, WritesAHugeValueLastSoThatNoOtherWaitsBehindIt) {
  Store store;
  store.fill(0, 2000);
  for (int i = 0; i < 3000; ++i) {
    store.db().edit_or_create<List>("key").change(kEvent)->push_back(std::string(2000, 'v'));
  }
  const Contents at_cut = store.contents();
  Recording recording;
  Snapshot snapshot{store.keyspace, recording, std::nullopt};
  do {
    store.db().edit<List>("key").change(kEvent)->push_back("job");
    store.db().set(numbered(store.random.below(2000)), "changed");
  } while (store.step(snapshot));
  EXPECT_EQ(recording.held_back, 0);
  EXPECT_TRUE(recording.contents == at_cut);
}

TEST(Snapshot, CountsOverwrittenValuesAndWritesThemFirst) {
  Store store;
  const std::string value(100'000, 'v');
  for (int i = 0; i < 100; ++i) store.db().set(numbered(i), value);
  Recording recording;
  Snapshot snapshot{store.keyspace, recording, std::nullopt};
  for (int i = 0; i < 10; ++i) store.db().set(numbered(i), value);
  EXPECT_GE(snapshot.memory(), 10 * value.size());
  EXPECT_EQ(snapshot.backlog(), snapshot.memory());
  while (snapshot.backlog() > 0) store.step(snapshot);
  EXPECT_EQ(recording.contents.size(), 10U);
  EXPECT_EQ(snapshot.memory(), 0U);
}

TEST(Snapshot, HasNoBacklogOfValuesThatWereOnlyDeleted) {
  Store store;
  for (int i = 0; i < 20; ++i) store.db().set(numbered(i), std::string(100'000, 'v'));
  Recording recording;
  const Snapshot snapshot{store.keyspace, recording, std::nullopt};
  for (int i = 0; i < 20; ++i) store.db().remove(numbered(i));
  EXPECT_GE(snapshot.memory(), 2'000'000U);
  EXPECT_EQ(snapshot.backlog(), 0U);
}

TEST(SharedString, IsCopiedForAChangeInPlaceButNotForAnAppend) {
  Store store;
  const std::string value(100'000, 'v');
  store.db().set("key", value);
  store.db().edit<String>("key").change(kEvent)->append("1");
  const auto address = [&] { return store.db().read<String>("key")->view().data(); };
  const SharedBytes reader = store.db().read<String>("key")->shared();
  store.db().edit<String>("key").change(kEvent)->append("2");
  EXPECT_TRUE(address() == reader.view().data());
  store.db().edit<String>("key").change(kEvent)->bytes(0, 1)[0] = 'w';
  const char* own = address();
  store.db().edit<String>("key").change(kEvent)->bytes(1, 1)[1] = 'w';
  EXPECT_TRUE(address() == own);
  EXPECT_TRUE(reader.view() == value + "1");
  EXPECT_TRUE(store.get("key") == "ww" + value.substr(2) + "12");
}

}  // namespace
}  // namespace mayfly
