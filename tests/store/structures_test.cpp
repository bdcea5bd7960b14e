// The structures that hold keys: the heap, an entry, the table and the deadline index.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "tests/store/test_keyspace.h"

namespace mayfly {
namespace {

TEST(EntryHeap, RoundsSizesUpByAtMostASixteenth) {
  for (std::size_t size = 1; size <= EntryHeap::kLargest; ++size) {
    const std::size_t block = EntryHeap::block_size(size);
    ASSERT_GE(block, size);
    ASSERT_LE(block - size, size < 8 ? 7 : std::max<std::size_t>(3, size / 16));
    ASSERT_EQ(block % 4, 0U);
    ASSERT_EQ(EntryHeap::block_size(block), block);
  }
}

TEST(EntryHeap, KeepsEveryBlockIntactThroughFreeingAndEvacuation) {
  struct Block {
    char* start;
    std::size_t size;
    char fill;
  };
  EntryHeap heap;
  Random random{1};
  const ManualClock clock;
  std::vector<Block> blocks;
  const auto free_one = [&] {
    std::swap(blocks[random.below(blocks.size())], blocks.back());
    const auto [start, size, fill] = blocks.back();
    EXPECT_EQ(std::string_view(start, size), std::string(size, fill));
    heap.free(start, size);
    blocks.pop_back();
  };
  const auto add_one = [&] {
    const std::size_t size = 1 + random.below(random.chance(0.9) ? 100 : 5000);
    const auto fill = static_cast<char>(random());
    blocks.push_back(
        {static_cast<char*>(std::memset(heap.allocate(size), fill, size)), size, fill});
  };
  const auto churn = [&] { random.chance(0.5) ? add_one() : free_one(); };
  for (int round = 0; round < 3; ++round) {
    while (blocks.size() < 40'000) add_one();
    while (blocks.size() > 5'000) free_one();
    const auto before = heap.usage();
    for (TimeBudget budget{clock, 2}; heap.begin_evacuation(budget);) churn();
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      blocks[i].start = static_cast<char*>(heap.relocate(blocks[i].start, blocks[i].size));
      if (i % 50 == 0) churn();
    }
    for (TimeBudget budget{clock, 2}; heap.end_evacuation(budget);) churn();
    EXPECT_LT(heap.usage().page_bytes, before.page_bytes - before.spare_bytes / 2);
    heap.age_empty_pages();
    TimeBudget budget{clock};
    heap.release_pages(budget);
  }
  while (!blocks.empty()) free_one();
  EXPECT_EQ(heap.usage().page_bytes, 0U);
  EXPECT_EQ(heap.usage().block_bytes, 0U);
}

// Whether the kernel has been asked for huge pages there.
bool wants_huge_pages(const void* block) {
  std::ifstream maps{"/proc/self/smaps"};
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  bool within = false;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream words{line};
    std::uintptr_t first = 0;
    std::uintptr_t end = 0;
    if (words >> std::hex >> first && words.get() == '-' && words >> end) {
      within = first <= address && address < end;
    }
    if (within && line.starts_with("VmFlags:")) return line.find(" hg") != std::string::npos;
  }
  return false;
}

TEST(EntryHeap, KeepsTheKernelFromRefillingPagesThatItGaveBack) {
  EntryHeap heap;
  std::vector<void*> blocks(4096);
  for (void*& block : blocks) block = heap.allocate(EntryHeap::kLargest);
  if (!wants_huge_pages(blocks.back())) GTEST_SKIP() << "this kernel has no huge pages";
  for (void* block : blocks) heap.free(block, EntryHeap::kLargest);
  heap.age_empty_pages();
  const ManualClock clock;
  for (bool more = true; more;) {
    TimeBudget budget{clock};
    more = heap.release_pages(budget);
  }
  EXPECT_FALSE(wants_huge_pages(blocks.back()));

  for (void*& block : blocks) block = heap.allocate(EntryHeap::kLargest);
  EXPECT_TRUE(wants_huge_pages(std::ranges::max(blocks)));
}

TEST(EntryHeap, TouchesPagesAheadWhileItGrowsAndGivesThemBackWhenItStops) {
  TestKeyspace::HeldJobs worker;
  const auto is_resident = [](char* byte) {
    unsigned char flags = 0;
    EXPECT_EQ(mincore(byte - reinterpret_cast<std::uintptr_t>(byte) % getpagesize(), 1, &flags), 0);
    return (flags & 1) != 0;
  };
  constexpr std::size_t kMegabyte = std::size_t{1} << 20;
  EntryHeap heap;
  char* last = nullptr;
  // It goes on into a second region, and touches no block itself.
  for (std::size_t size = 0; size < 80 * kMegabyte; size += EntryHeap::kLargest) {
    last = static_cast<char*>(heap.allocate(EntryHeap::kLargest));
    ASSERT_TRUE(size < 10 * kMegabyte || is_resident(last)) << size;
    if (size % kMegabyte != 0) continue;
    heap.touch_pages_ahead(worker);
    worker.wait_until_idle();
  }
  EXPECT_TRUE(is_resident(last + 4 * kMegabyte));
  // The worker is behind when the growth stops.
  for (int i = 0; i < 512; ++i) last = static_cast<char*>(heap.allocate(EntryHeap::kLargest));
  *last = 'v';
  for (int i = 0; i < 10; ++i) heap.touch_pages_ahead(worker);
  worker.wait_until_idle();
  heap.touch_pages_ahead(worker);
  for (std::size_t ahead = 4; ahead < 16; ++ahead) {
    EXPECT_FALSE(is_resident(last + ahead * kMegabyte)) << ahead;
  }
  EXPECT_EQ(*last, 'v');
}

TEST(EntryHeap, AlignsAPowerOfTwoToItsSize) {
  EntryHeap heap;
  for (std::size_t size = 8; size <= EntryHeap::kLargest; size *= 2) {
    for (int i = 0; i < 40; ++i) {
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(heap.allocate(size)) % size, 0U);
    }
  }
}

TEST(Entry, KeepsAnyDeadlineExactlyWhicheverItHadBefore) {
  constexpr std::int64_t kFirstShort = 1'600'000'000'001;
  constexpr std::int64_t kLastShort = kFirstShort + (std::int64_t{1} << 40) - 2;
  const Deadline deadlines[] = {{},
                                Deadline::at_ms(INT64_MIN),
                                Deadline::at_ms(0),
                                Deadline::at_ms(kFirstShort - 1),
                                Deadline::at_ms(kFirstShort),
                                Deadline::at_ms(kLastShort),
                                Deadline::at_ms(kLastShort + 1),
                                Deadline::at_ms(INT64_MAX)};
  EntryHeap heap;
  for (const std::string& key : {std::string{}, std::string{"key"}, std::string(300, 'k')}) {
    for (const Deadline first : deadlines) {
      for (const Deadline second : deadlines) {
        Draft draft{heap, key, ValueType::string, first};
        std::memcpy(draft.writer().splice(0, 0, 5), "value", 5);
        ASSERT_EQ(draft.writer().entry().deadline(), first);
        draft.writer().set_deadline(second);
        const Entry& entry = draft.writer().entry();
        ASSERT_EQ(entry.deadline(), second);
        ASSERT_EQ(entry.key(), key);
        ASSERT_EQ(entry.bytes(), "value");
      }
    }
  }
}

TEST(Entry, SpendsFiveBytesOnADeadlineOfOurTimes) {
  EntryHeap heap;
  Draft draft{heap, "key", ValueType::string, Deadline::at_ms(1'900'000'000'000)};
  EXPECT_EQ(draft.writer().entry().byte_size(), sizeof(Entry) + 5 + 3);
}

TEST(Table, AgreesWithAMapAsItGrowsAndShrinks) {
  TestKeyspace store;
  Random random{2};
  std::map<std::string, std::string> model;
  for (const double share_of_writes : {0.9, 0.05, 0.6, 0.0}) {
    for (int step = 0; step < 20'000; ++step) {
      const auto number = random.below(4000);
      const auto key = number == 0 ? "" : numbered(number) + std::string(number % 7 * 50, 'k');
      if (random.chance(share_of_writes)) {
        store.db().set(key, model[key] = random.hex(random.below(40)));
      } else {
        ASSERT_EQ(store.db().remove(key), model.erase(key) == 1);
      }
    }
    ASSERT_EQ(store.db().size(), model.size());
    for (const auto& [key, value] : model) ASSERT_EQ(store.get(key), value);
  }
}

TEST(Table, HoldsKeysWhoseHashesAllCollide) {
  EntryHeap heap;
  Table table{heap, 0};
  table.split();
  const std::size_t empty = table.memory();
  std::vector<Entry*> entries;
  for (PolicyBits i = 0; i < 100; ++i) {
    entries.push_back(Entry::create(heap, numbered(i), ValueType::string, {}, 0));
    table.insert(7, EntryRef{entries.back(), i});
  }
  std::shuffle(entries.begin(), entries.end(), Random{3});
  while (!entries.empty()) {
    for (const Entry* entry : entries) {
      ASSERT_EQ(numbered(table.find(7, entry->key())->policy_bits()), entry->key());
    }
    table.erase(7, entries.back());
    ASSERT_EQ(table.find(7, entries.back()->key()), nullptr);
    entries.pop_back();
  }
  EXPECT_EQ(table.memory(), empty);
}

TEST(Table, ScanMeetsEveryKeyThatStaysHoweverItIsResized) {
  constexpr int kStaying = 150;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    TestKeyspace store{EvictionPolicy::noeviction, seed};
    int end = kStaying + static_cast<int>(store.random.below(2000));
    store.fill(0, end);
    std::set<std::string> met;
    std::uint64_t cursor = 0;
    do {
      cursor = store.db().scan(cursor, [&](const Entry& entry) { met.emplace(entry.key()); });
      if (!store.random.chance(0.1)) continue;
      const int target =
          kStaying + static_cast<int>(store.random.below(store.random.chance(0.5) ? 3000 : 50));
      store.fill(end, target);
      while (end > target) store.db().remove(numbered(--end));
      end = target;
      store.pass(0s);
    } while (cursor != 0);
    for (int i = 0; i < kStaying; ++i) ASSERT_TRUE(met.contains(numbered(i))) << "seed " << seed;
  }
}

TEST(Table, ScanRepeatsNoKeyOfATableAtRest) {
  for (const int keys : {0, 1, 6, 333, 1280, 1281}) {
    TestKeyspace store;
    store.fill(0, keys);
    int met = 0;
    std::uint64_t cursor = 0;
    do {
      cursor = store.db().scan(cursor, [&](const Entry&) { ++met; });
    } while (cursor != 0);
    EXPECT_EQ(met, keys);
  }
}

TEST(Table, PrefetchingEndsForAnyHashEvenWithNoBuckets) {
  for (const int keys : {0, 1, 3000}) {
    TestKeyspace store;
    store.fill(0, keys);
    Database& database = store.keyspace.database(0);
    Table& table = database.table();
    int deepest = 0;
    for (int i = 0; i < 6000; ++i) {
      const auto hash = table.hash(numbered(i));
      table.prefetch_bucket(table.bucket_of(hash));
      database.index().prefetch(table.bucket_of(hash));
      int links = 1;
      while (table.prefetch_entry(hash, links)) ASSERT_LT(++links, 10);
      deepest = std::max(deepest, links);
    }
    EXPECT_EQ(deepest > 1, keys == 3000);
  }
}

TEST(DeadlineIndex, AgreesWithAVectorOfBounds) {
  EntryHeap heap;
  DeadlineIndex index{heap};
  Random random{4};
  std::vector<Deadline> model;
  for (const std::size_t target : {700, 1, 70, 0, 9, 0}) {
    while (model.size() != target) {
      if ((model.size() < target) == random.chance(0.8) || model.empty()) {
        index.grow();
        model.emplace_back();
      } else {
        index.shrink();
        model.pop_back();
      }
      if (model.empty()) continue;
      const std::size_t bucket = random.below(model.size());
      const auto deadline = Deadline::at_ms(static_cast<std::int64_t>(random.below(10'000)));
      if (random.chance(0.2)) {
        index.lower(bucket, deadline);
        model[bucket] = std::min(model[bucket], deadline);
      } else {
        index.set(bucket, model[bucket] = random.chance(0.1) ? deadline : Deadline{});
      }
      ASSERT_EQ(index.earliest(), std::ranges::min(model));
      ASSERT_EQ(model.at(index.earliest_bucket()), index.earliest());
      std::size_t next = random.below(model.size());
      const auto found = index.next_bounded(next);
      while (next < model.size() && !model[next].is_set()) ++next;
      ASSERT_EQ(found.value_or(model.size()), next);
    }
  }
  EXPECT_FALSE(index.earliest().is_set());
  EXPECT_EQ(index.memory(), 0U);
}

}  // namespace
}  // namespace mayfly
