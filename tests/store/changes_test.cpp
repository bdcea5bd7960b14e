// The store announces every write itself, and nothing that leaves a value as it was.
#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "store/types/hash.h"
#include "store/types/list.h"
#include "store/types/set.h"
#include "store/types/sorted_set.h"
#include "tests/store/test_keyspace.h"

namespace mayfly {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Event kEvent{EventClass::generic, "event"};

template <typename Access>
concept AddsMembers = requires(Access& access) { access->add("member"); };
static_assert(!AddsMembers<Edit<Set>>, "writing must need an event");
static_assert(AddsMembers<ValueChange<Set>>);

class Changes : public testing::Test, public ChangeObserver {
 protected:
  Changes() { store.keyspace.observe(*this); }

  std::vector<std::string> heard() { return std::exchange(heard_, {}); }
  // Whether the operation was announced, which must agree with the count that the executor reads.
  template <typename T, typename Operation>
  bool announces(const Operation& operation) {
    heard();
    const std::uint64_t before = store.keyspace.changes();
    {
      auto edit = store.db().edit_or_create<T>("key");
      auto change = edit.change(kEvent);
      operation(change);
    }
    const auto events = std::ranges::count(heard(), "event key");
    EXPECT_EQ(store.keyspace.changes() - before, static_cast<std::uint64_t>(events));
    EXPECT_LE(events, 1);
    return events > 0;
  }

  TestKeyspace store;

 private:
  void created(DbIndex /*db*/, std::string_view key) override {
    heard_.push_back("new " + std::string{key});
  }
  void changed(DbIndex /*db*/, std::string_view key, const Event& event) override {
    heard_.push_back(std::string{event.name} + ' ' + std::string{key});
  }

  std::vector<std::string> heard_;
};

// More members than any packed form holds.
constexpr std::size_t kMany = 100'000;

TEST_F(Changes, WritesOfWholeValuesAnnounceThemselves) {
  const DbView db = store.db();
  db.set("a", "value");
  EXPECT_THAT(heard(), ElementsAre("new a", "set a"));
  db.set("a", "other");
  EXPECT_THAT(heard(), ElementsAre("set a"));
  db.set_deadline(*db.find("a"), store.in(1h));
  db.set_deadline(*db.find("a"), {});
  EXPECT_THAT(heard(), ElementsAre("expire a", "persist a"));
  db.copy(*db.find("a"), "b");
  EXPECT_THAT(heard(), ElementsAre("new b", "copy_to b"));
  db.take(db, *db.find("b"), "c");
  EXPECT_THAT(heard(), ElementsAre("new c", "rename_from b", "rename_to c"));
  store.db(1).take(db, *db.find("c"), "c");
  EXPECT_THAT(heard(), ElementsAre("new c", "move_from c", "move_to c"));
  auto list = db.new_value<List>("a");
  list->push_back("item");
  list.store(kEvent);
  EXPECT_THAT(heard(), ElementsAre("event a"));
}

TEST_F(Changes, ASetIsAnnouncedOnlyIfItsMembersChange) {
  for (const char* member : {"1", "name"}) {
    for (const std::size_t expected : {std::size_t{1}, kMany}) {
      store.db().remove("key");
      EXPECT_TRUE(announces<Set>([&](auto& set) { set->add("0"); }));
      EXPECT_FALSE(announces<Set>([&](auto& set) { set->expect(expected, member); }));
      EXPECT_TRUE(announces<Set>([&](auto& set) { set->add(member); }));
      EXPECT_FALSE(announces<Set>([&](auto& set) { set->add(member); }));
      EXPECT_FALSE(announces<Set>([&](auto& set) { set->erase("2"); }));
      EXPECT_TRUE(announces<Set>([&](auto& set) {
        set->erase(member);
        set->erase(member);
      }));
    }
  }
}

TEST_F(Changes, ASortedSetIsAnnouncedOnlyIfItsMembersOrScoresChange) {
  for (const std::size_t expected : {std::size_t{1}, kMany}) {
    store.db().remove("key");
    EXPECT_TRUE(announces<SortedSet>([](auto& zset) { zset->set("a", 1); }));
    EXPECT_FALSE(announces<SortedSet>([&](auto& zset) { zset->expect(expected); }));
    EXPECT_FALSE(announces<SortedSet>([](auto& zset) { zset->set("a", 1); }));
    EXPECT_FALSE(announces<SortedSet>([](auto& zset) { zset->erase("b"); }));
    EXPECT_TRUE(announces<SortedSet>([](auto& zset) { zset->set("a", 2); }));
  }
}

TEST_F(Changes, AHashIsNotAnnouncedForANewEncodingOrAnExpiredField) {
  store.access.expired = ExpiredKeys::hide;
  for (const std::size_t expected : {std::size_t{1}, kMany}) {
    store.db().remove("key");
    EXPECT_TRUE(announces<Hash>([](auto& hash) {
      hash->set("a", "1");
      hash->set("b", "2");
    }));
    EXPECT_FALSE(announces<Hash>([&](auto& hash) { hash->expect(expected); }));
    EXPECT_FALSE(announces<Hash>([](auto& hash) { hash->expect_deadlines(); }));
    EXPECT_FALSE(announces<Hash>([](auto& hash) { hash->erase("c"); }));
    EXPECT_TRUE(announces<Hash>([&](auto& hash) { hash->set_deadline("a", store.in(1ms)); }));
    store.clock.advance(1s);
    heard();
    store.db().edit<Hash>("key").change(kEvent)->erase("a");
    EXPECT_THAT(heard(), ElementsAre("hexpired key"));
  }
}

TEST_F(Changes, WriteAccessToAStringsBytesIsAChange) {
  for (const std::size_t size : {std::size_t{1}, kMany}) {
    EXPECT_TRUE(announces<String>([&](auto& string) { string->pad_to(size); }));
    EXPECT_TRUE(announces<String>([](auto& string) { string->bytes()[0] = 'x'; }));
    EXPECT_FALSE(announces<String>([](auto& string) { string->make_raw(); }));
  }
}

TEST_F(Changes, ANewKeyThatNeverChangesIsDroppedUnannounced) {
  store.db().edit_or_create<Set>("key").change(kEvent)->erase("member");
  EXPECT_THAT(heard(), IsEmpty());
  EXPECT_FALSE(store.holds("key"));
}

TEST_F(Changes, AnEventCanBeAnnouncedWithoutAChange) {
  store.db().set("key", "value");
  EXPECT_TRUE(announces<String>([](auto& string) { string.announce_anyway(); }));
}

}  // namespace
}  // namespace mayfly
