// Look-ups, accounting, snapshots and defragmenting, through the interface that commands use.
#include <map>

#include "store/snapshot.h"
#include "tests/store/test_keyspace.h"

namespace mayfly {
namespace {

constexpr Event kWritten{EventClass::string, "set"};
constexpr DbIndex kDatabases = 3;

using Contents = std::map<std::pair<DbIndex, std::string>, std::pair<std::string, std::int64_t>>;

// Also checks each database's counts and bounds against its entries.
Contents contents_of(Keyspace& keyspace) {
  Contents contents;
  for (DbIndex db = 0; db < kDatabases; ++db) {
    Database& database = keyspace.database(db);
    std::size_t memory = 0;
    std::size_t timed = 0;
    for (std::size_t bucket = 0; bucket < database.table().bucket_count(); ++bucket) {
      database.table().for_each(bucket, [&](EntryRef ref) {
        const Entry& entry = *ref.entry();
        contents[{db, std::string{entry.key()}}] = {std::string{String{entry}.view()},
                                                    entry.deadline().ms()};
        memory += entry.memory();
        timed += entry.deadline().is_set() ? 1 : 0;
        EXPECT_EQ(ref.has_deadline(), entry.deadline().is_set());
        EXPECT_LE(database.index().bound(bucket), entry.deadline());
      });
    }
    EXPECT_EQ(database.entry_memory(), memory);
    EXPECT_EQ(database.keys_with_deadline(), timed);
  }
  EXPECT_EQ(keyspace.size(), contents.size());
  return contents;
}

void change_at_random(TestKeyspace& store, bool may_flush = true) {
  Random& random = store.random;
  const auto any_db = [&] { return static_cast<DbIndex>(random.below(kDatabases)); };
  const auto any_key = [&] { return numbered(random.below(random.chance(0.3) ? 5 : 600)); };
  const DbView db = store.db(any_db());
  const auto key = any_key();
  const auto value =
      std::string(random.chance(0.02) ? 70'000 : random.below(300), 'v') + random.hex(4);
  const auto deadline =
      random.chance(0.5) ? store.in(Milliseconds{random.below(5000)}) : Deadline{};
  const auto kind = random.below(1000);
  if (kind < 450) {
    db.set(key, value, deadline);
  } else if (kind < 600) {
    auto edit = db.edit_or_create<String>(key);
    auto change = edit.change(kWritten);
    random.chance(0.7) ? change->append(value) : change->assign(value);
  } else if (kind < 700) {
    db.remove(key);
  } else if (kind < 800) {
    if (const Entry* entry = db.find(key)) db.set_deadline(*entry, deadline);
  } else if (kind < 950) {
    const DbView target = store.db(any_db());
    const auto name = any_key();
    const Entry* entry = name == key ? nullptr : db.find(key);
    if (entry == nullptr) return;
    random.chance(0.7) ? target.take(db, *entry, name) : target.copy(*entry, name);
  } else if (kind < 970) {
    store.evict();
  } else if (kind < 990) {
    store.pass(50ms);
  } else if (kind < 999) {
    store.keyspace.swap(any_db(), any_db());
  } else if (may_flush) {
    store.keyspace.flush(any_db(), random.chance(0.5) ? Freeing::lazily : Freeing::at_once);
  }
}

class Recording final : public SnapshotSink {
 public:
  RecordSink& whole() override { return whole_; }
  RecordSink& sliced() override { return sliced_; }

  Contents contents;

 private:
  class Lane final : public RecordSink {
   public:
    explicit Lane(Contents& contents) : contents_{contents} {}
    void begin(const RecordHeader& header) override {
      const auto [place, added] = contents_.try_emplace({header.db, std::string{header.key}});
      EXPECT_TRUE(added) << header.key << " was written twice";
      place->second.second = header.deadline.ms();
      value_ = &place->second.first;
      size_ = header.size;
    }
    void add(const Element& element) override { value_->append(element.name); }
    Status end() override {
      EXPECT_EQ(value_->size(), size_);
      return {};
    }

   private:
    Contents& contents_;
    std::string* value_ = nullptr;
    std::uint64_t size_ = 0;
  };

  Lane whole_{contents};
  Lane sliced_{contents};
};

class ExpiredKey : public testing::Test, protected TestKeyspace {
 protected:
  ExpiredKey() {
    db().set("key", "old", in(10ms));
    clock.advance(11ms);
  }

  int scanned() {
    int keys = 0;
    db().scan(0, [&](const Entry&) { ++keys; });
    return keys;
  }
};

TEST_F(ExpiredKey, LivesThroughTheMillisecondOfItsDeadline) {
  clock.jump_wall(-1ms);
  EXPECT_EQ(get("key"), "old");
}

TEST_F(ExpiredKey, IsDeletedByAPrimarysLookUp) {
  EXPECT_EQ(get("key"), std::nullopt);
  EXPECT_EQ(db().size(), 0U);
  EXPECT_EQ(keyspace.counters().expired, 1U);
  EXPECT_EQ(keyspace.counters().misses, 1U);
}

TEST_F(ExpiredKey, IsDeletedByAPrimarysScan) {
  EXPECT_EQ(scanned(), 0);
  EXPECT_EQ(db().size(), 0U);
}

TEST_F(ExpiredKey, IsHiddenAndKeptOnAReplica) {
  access.expired = ExpiredKeys::hide;
  EXPECT_EQ(get("key"), std::nullopt);
  EXPECT_EQ(scanned(), 0);
  EXPECT_EQ(db().random_entry(), nullptr);
  EXPECT_FALSE(db().remove("key"));
  EXPECT_EQ(db().size(), 1U);
}

TEST_F(ExpiredKey, IsReplacedNotDoubledByAWriteThatCannotSeeIt) {
  access.expired = ExpiredKeys::hide;
  db().set("key", "new");
  EXPECT_EQ(get("key"), "new");
  EXPECT_EQ(db().size(), 1U);
}

TEST_F(ExpiredKey, IsVisibleToTheStreamWhichMayPersistIt) {
  access.expired = ExpiredKeys::show;
  EXPECT_EQ(scanned(), 1);
  db().set_deadline(*db().find("key"), Deadline{});
  access.expired = ExpiredKeys::hide;
  EXPECT_EQ(get("key"), "old");
}

TEST(Keyspace, DropsAKeyThatWasOpenedButNeverChanged) {
  TestKeyspace store;
  EXPECT_TRUE(store.db().edit_or_create<String>("key").created());
  EXPECT_EQ(store.keyspace.used_memory(), 0U);
}

TEST(Keyspace, FreesALargeValueAwayFromItsThread) {
  TestKeyspace store;
  store.db().set("key", std::string(5'000'000, 'v'));
  EXPECT_GT(store.keyspace.used_memory(), 5'000'000U);
  store.db().remove("key");
  EXPECT_EQ(store.keyspace.used_memory(), 0U);
  EXPECT_EQ(store.keyspace.pending_frees(), 1U);
  store.freer.wait_until_idle();
  EXPECT_EQ(store.keyspace.pending_frees(), 0U);
}

TEST(Keyspace, AccountingReturnsToZeroUnderEveryKindOfPolicy) {
  for (const auto policy : {EvictionPolicy::volatile_ttl, EvictionPolicy::allkeys_lfu,
                            EvictionPolicy::volatile_lru, EvictionPolicy::allkeys_adaptive}) {
    TestKeyspace store{policy};
    store.settings.eviction.maxmemory = 100'000;
    for (int step = 0; step < 10'000; ++step) change_at_random(store);
    for (const auto& [name, value] : contents_of(store.keyspace)) {
      store.db(name.first).remove(name.second);
    }
    store.pass(1s);
    EXPECT_EQ(store.keyspace.used_memory(), 0U);
    EXPECT_EQ(store.keyspace.heap().usage().page_bytes, 0U);
  }
}

TEST(Snapshot, EqualsTheKeyspaceAtTheCutWhateverChangesMeanwhile) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    TestKeyspace store{EvictionPolicy::allkeys_lru, seed};
    for (auto steps = store.random.below(2500); steps > 0; --steps) change_at_random(store, false);
    const Contents at_cut = contents_of(store.keyspace);
    Recording recording;
    {
      Snapshot snapshot{store.keyspace, recording, std::nullopt};
      for (bool more = true; more;) {
        for (auto steps = store.random.below(2 + seed); steps > 0; --steps) change_at_random(store);
        TimeBudget budget{store.clock, 1};
        more = snapshot.advance(budget);
      }
      EXPECT_EQ(snapshot.written(), at_cut.size());
    }
    ASSERT_TRUE(recording.contents == at_cut) << "seed " << seed;
    contents_of(store.keyspace);
  }
}

TEST(Snapshot, LeavesNothingBehindWhenAbandoned) {
  TestKeyspace store;
  const auto value = SharedBytes::copy_of(std::string(70'000, 'v'));
  for (int i = 0; i < 200; ++i) store.db().set_shared(numbered(i), value);
  Recording recording;
  {
    const Snapshot snapshot{store.keyspace, recording, std::nullopt};
    for (int i = 0; i < 50; ++i) store.db().remove(numbered(i));
    store.keyspace.flush_all(Freeing::at_once);
  }
  store.pass(1s);
  EXPECT_EQ(value.holders(), 1U);
  EXPECT_EQ(store.keyspace.heap().usage().page_bytes, 0U);
}

TEST(Snapshot, CanLeaveOutKeysThatAreDue) {
  TestKeyspace store;
  store.fill(0, 10, store.in(5ms));
  store.fill(10, 13, store.in(1h));
  Recording recording;
  Snapshot snapshot{store.keyspace, recording, store.clock.now() + 6ms};
  TimeBudget budget{store.clock};
  EXPECT_FALSE(snapshot.advance(budget));
  EXPECT_EQ(recording.contents.size(), 3U);
  EXPECT_EQ(snapshot.skipped(), 10U);
}

class SparseHeap : public testing::Test, protected TestKeyspace {
 protected:
  SparseHeap() : TestKeyspace{EvictionPolicy::allkeys_random} {
    for (int i = 0; i < 60'000; ++i) {
      db(i % 2).set(numbered(i), std::string(30 + i % 50, 'v'), i % 3 == 0 ? in(1h) : Deadline{});
    }
    full = pages();
    evict(45'000);
  }

  std::size_t pages() { return keyspace.heap().usage().page_bytes; }

  std::size_t full = 0;
};

TEST_F(SparseHeap, IsPackedWithinSecondsAndLosesNothing) {
  const Contents before = contents_of(keyspace);
  for (int i = 0; i < 30; ++i) pass(100ms);
  EXPECT_LT(pages(), full * 2 / 5);
  EXPECT_TRUE(contents_of(keyspace) == before);
  for (int i = 0; i < 10; ++i) pass(1s);
  EXPECT_EQ(keyspace.defragmenter().passes(), 1U);
  evict(15'000);
}

TEST_F(SparseHeap, StaysSoWithoutActiveDefrag) {
  settings.eviction.active_defrag = false;
  for (int i = 0; i < 10; ++i) pass(1s);
  EXPECT_GT(pages(), full * 4 / 5);
}

TEST_F(SparseHeap, IsPackedUnderWritesAndARunningSnapshot) {
  const Contents at_cut = contents_of(keyspace);
  Recording recording;
  Snapshot snapshot{keyspace, recording, std::nullopt};
  for (int i = 0; keyspace.defragmenter().passes() == 0; ++i) {
    ASSERT_LT(i, 100'000);
    clock.advance(100ms);
    TimeBudget budget{clock, 4};
    keyspace.maintain(budget);
    snapshot.advance(budget);
    db().set(numbered(random.below(60'000)), "changed");
    evict(1);
  }
  for (TimeBudget budget{clock}; snapshot.advance(budget);) {
  }
  EXPECT_TRUE(recording.contents == at_cut);
  EXPECT_LT(pages(), full / 2);
}

}  // namespace
}  // namespace mayfly
