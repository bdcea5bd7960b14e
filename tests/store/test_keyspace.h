// A keyspace on a manual clock, with the few verbs that the store's tests share.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/settings/settings.h"
#include "store/db_view.h"
#include "store/keyspace.h"
#include "store/types/string.h"

namespace mayfly {

inline std::string numbered(std::uint64_t number) {
  return "key:" + std::to_string(1'000'000'000 + number);
}

class TestKeyspace {
 public:
  class HeldJobs final : public Worker {
   public:
    void post(Task job, Task then) override { jobs_.emplace_back(std::move(job), std::move(then)); }
    void wait_until_idle() override {
      for (auto& [job, then] : std::exchange(jobs_, {})) {
        job();
        then();
      }
    }

   private:
    std::vector<std::pair<Task, Task>> jobs_;
  };

  explicit TestKeyspace(EvictionPolicy policy = EvictionPolicy::noeviction, std::uint64_t seed = 1)
      : settings{.eviction = {.policy = policy}}, random{seed} {}

  DbView db(DbIndex index = 0) {
    access.now = clock.now();
    return DbView{keyspace, index, access};
  }
  Deadline in(Milliseconds ttl) const { return Deadline::at(clock.now() + ttl); }

  std::optional<std::string> get(std::string_view key, DbIndex index = 0) {
    const auto found = db(index).read<String>(key);
    return found ? std::optional{std::string{found->view()}} : std::nullopt;
  }
  bool holds(std::string_view key, DbIndex index = 0) {
    Table& table = keyspace.database(index).table();
    return table.find(table.hash(key), key) != nullptr;
  }
  AccessHistory history(std::string_view key, DbIndex index = 0) {
    return db(index).history(*db(index).peek(key));
  }

  // Sets the keys numbered from `first` up to `end`.
  void fill(int first, int end, Deadline deadline = {}, DbIndex index = 0) {
    for (int i = first; i < end; ++i) db(index).set(numbered(i), "value", deadline);
  }
  void use(int first, int end) {
    for (int i = first; i < end; ++i) db().find(numbered(i));
  }
  int held(int first, int end, DbIndex index = 0) {
    int count = 0;
    for (int i = first; i < end; ++i) count += holds(numbered(i), index) ? 1 : 0;
    return count;
  }

  void pass(std::chrono::nanoseconds time) {
    clock.advance(time);
    for (bool more = true; more;) {
      TimeBudget budget{clock};
      more = keyspace.maintain(budget);
    }
  }
  void switch_to(EvictionPolicy policy) {
    settings.eviction.policy = policy;
    keyspace.update_policy();
  }
  // The victim's name, or nothing if the policy has none.
  std::optional<std::string> evict() {
    while (true) {
      TimeBudget budget{clock};
      const auto choice = keyspace.policy().choose(budget);
      if (choice.outcome == Policy::Choice::Outcome::none) return std::nullopt;
      if (choice.outcome == Policy::Choice::Outcome::out_of_time) continue;
      std::string name{choice.entry->key()};
      keyspace.remove(choice.db, *choice.entry, Cause::evicted);
      return name;
    }
  }
  void evict(int count) {
    for (int i = 0; i < count; ++i) ASSERT_TRUE(evict());
  }

  Settings settings;
  ManualClock clock;
  Random random;
  HeldJobs freer;
  Keyspace keyspace{settings, clock, random, freer};
  Access access;
};

}  // namespace mayfly
