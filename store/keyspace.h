// All of a node's databases, with the one path by which keys change and the one by which they go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/clock.h"
#include "common/random.h"
#include "common/time_budget.h"
#include "common/worker.h"
#include "store/change_observer.h"
#include "store/database.h"
#include "store/database_totals.h"
#include "store/defragmenter.h"
#include "store/leases.h"
#include "store/libraries.h"
#include "store/namespaces/namespaces.h"
#include "store/policy/miss_curve.h"
#include "store/policy/policy.h"
#include "store/policy/recent_uses.h"
#include "store/shard_keys.h"
#include "store/types/value.h"

namespace mayfly {

struct Settings;
class Snapshot;

struct KeyspaceCounters {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t expired = 0;
  std::uint64_t expired_fields = 0;
  std::uint64_t evicted = 0;
  std::uint64_t deleted = 0;
  std::uint64_t lazily_freed = 0;
};

enum class Freeing : std::uint8_t { at_once, lazily };

// Commands see the keyspace through a DbView (store/db_view.h).
class Keyspace {
 public:
  // The most fields that are reaped in one go.
  static constexpr std::size_t kFieldsAtOnce = 128;

  // `freer` destroys large values, and touches the heap's new pages.
  Keyspace(const Settings& settings, const Clock& clock, Random& random, Worker& freer);
  ~Keyspace();

  const Settings& settings() const { return settings_; }
  const Clock& clock() const { return clock_; }
  Random& random() { return random_; }
  EntryHeap& heap() { return heap_; }
  Policy& policy() { return *policy_; }
  MissCurve& miss_curve() { return miss_curve_; }
  RecentUses& recent_uses() { return recent_uses_; }
  const Defragmenter& defragmenter() const { return defragmenter_; }
  KeyspaceCounters& counters() { return counters_; }
  Libraries& libraries() { return libraries_; }
  ShardKeys& shard() { return shard_; }
  Leases& leases() { return leases_; }
  Namespaces& namespaces() { return namespaces_; }
  EditRules edit_rules() const;

  DbIndex database_count() const { return static_cast<DbIndex>(databases_.size()); }
  Database& database(DbIndex db) { return *databases_[db]; }
  // The databases that may hold keys. Most nodes use one, and need not look at the rest.
  const std::vector<DbIndex>& in_use() const { return in_use_; }
  DatabaseTotals& totals() const { return totals_; }
  std::size_t size() const { return totals_.all().keys; }
  bool has_field_deadlines() const;
  StreamFormat stream_format() const;
  std::size_t used_memory() const;
  std::size_t pending_frees() const { return pending_frees_; }
  // Grows with every change that a command makes; expiry and eviction do not count. The executor
  // compares it before and after a command, to decide whether to replicate the command.
  std::uint64_t changes() const { return changes_; }

  // It does nothing for one that observes already.
  void observe(ChangeObserver& observer);
  // Nobody hears of staged keys.
  std::span<ChangeObserver* const> observers_of(DbIndex db) const {
    return {observers_.data(), shard_.is_staging_db(db) ? 0 : observers_.size()};
  }
  // Follows `maxmemory-policy`, if it has changed.
  void update_policy();
  // Follows `namespace`. New prefixes protect their keys at once, but `maintain` has to count
  // those, and until it has, the namespaces seem to hold less than they do.
  void update_namespaces();
  bool counting_namespaces() const { return counting_namespaces_; }
  // Has every database keep totals by slot from now on.
  void count_slots();

  // Adds a key that must be absent, and tells no observer. It is for DbView and Loader, not for
  // commands.
  void insert(DbIndex db, std::uint64_t hash, Entry* entry, PolicyBits policy_bits);
  // Remembers a key that alone takes more than `maxmemory` or its namespace's limit, for eviction
  // to take before any other.
  void note_size(DbIndex db, const Entry& entry) {
    if (entry.is_large() && !shard_.is_staging_db(db)) note_large(db, entry);
  }
  // The last key so remembered, if it is still too large. It is given only once.
  std::optional<std::pair<DbIndex, const Entry*>> take_oversize();
  void announce_created(DbIndex db, std::string_view key);
  void announce_change(DbIndex db, std::string_view key, const Event& event);
  void announce_miss(DbIndex db, std::uint64_t hash, std::string_view key);
  void announce_expired_fields(DbIndex db, std::string_view key,
                               std::span<const std::string> fields);

  // The key must be due, or have a field that is. Removes the key if it has nothing left, or else
  // some of the fields. Returns how many fields it took one by one. The entry may move.
  std::size_t reap(DbIndex db, const Entry& entry, UnixTime now);

  // Every removal of a single key, whatever its cause, goes through here.
  void remove(DbIndex db, std::uint64_t hash, const Entry& entry, Cause cause);
  void remove(DbIndex db, const Entry& entry, Cause cause);
  // Does what `remove` does, but leaves the caller to free the entry. It is for a key that moves.
  EntryRef detach(DbIndex db, std::uint64_t hash, const Entry& entry, Cause cause);
  // Frees an entry that no database holds.
  void discard(Entry* entry, Freeing freeing);
  void discard(std::unique_ptr<LargeValue> large_value, Freeing freeing);
  // Has another thread destroy it.
  void free_lazily(std::shared_ptr<void> doomed);

  void flush(DbIndex db, Freeing freeing);
  void flush_all(Freeing freeing);
  std::uint64_t times_flushed(DbIndex db) const { return db < flushes_.size() ? flushes_[db] : 0; }
  void swap(DbIndex first, DbIndex second);

  // The running snapshot, if there is one. The Snapshot sets and clears this itself.
  Snapshot* snapshot() const { return snapshot_; }
  void set_snapshot(Snapshot* snapshot) { snapshot_ = snapshot; }

  // Upkeep: frees flushed tables, shrinks sparse ones, ages policy bits and gives memory back. Call
  // it at least ten times a second, and again at once while it returns true. It moves entries.
  bool maintain(TimeBudget& budget);

 private:
  std::unique_ptr<Database> make_database();
  void count_namespaces(TimeBudget& budget);
  void note_in_use(DbIndex db);
  void note_large(DbIndex db, const Entry& entry);
  bool dismantle(Database& database, Freeing freeing);
  Freeing freeing_for(Cause cause) const;

  const Settings& settings_;
  const Clock& clock_;
  Random& random_;
  Worker& freer_;
  EntryHeap heap_;
  std::uint64_t seed_;
  Namespaces namespaces_;
  bool counting_namespaces_ = false;
  std::vector<std::unique_ptr<Database>> databases_;
  mutable DatabaseTotals totals_{databases_};  // Asking it brings it up to date.
  std::vector<DbIndex> in_use_;
  std::vector<std::unique_ptr<Database>> flushed_;
  std::vector<ChangeObserver*> observers_;
  std::unique_ptr<Policy> policy_;
  int policy_number_ = -1;
  Snapshot* snapshot_ = nullptr;
  Libraries libraries_;
  ShardKeys shard_{*this};
  Leases leases_{*this};
  bool counts_slots_;
  KeyspaceCounters counters_;
  std::uint64_t changes_ = 0;
  std::vector<std::uint64_t> flushes_;  // By database, from the first flush on.
  std::size_t pending_frees_ = 0;
  std::optional<std::pair<DbIndex, std::string>> oversize_;
  MissCurve miss_curve_{*this};
  RecentUses recent_uses_{*this};
  Defragmenter defragmenter_{*this};
  Lifetime lifetime_;
};

}  // namespace mayfly
