#include "store/keyspace.h"

#include <algorithm>
#include <utility>

#include "common/settings/settings.h"
#include "store/key_memory.h"
#include "store/snapshot.h"
#include "store/types/hash.h"

namespace mayfly {
namespace {

// Below this size, freeing at once costs less than handing the work to another thread.
constexpr std::size_t kLazyFlushBuckets = 16;

bool is_too_large(Keyspace& keyspace, DbIndex db, const Entry& entry) {
  const auto exceeds = [&](std::int64_t limit) {
    return limit > 0 && std::cmp_greater(key_memory(entry), limit);
  };
  return exceeds(keyspace.settings().eviction.maxmemory) ||
         (key_memory(entry) > keyspace.namespaces().least_limit() &&
          exceeds(keyspace.namespaces().of(db, entry.key()).rule.limit));
}

}  // namespace

Keyspace::Keyspace(const Settings& settings, const Clock& clock, Random& random, Worker& freer)
    : settings_{settings},
      clock_{clock},
      random_{random},
      freer_{freer},
      seed_{random()},
      counts_slots_{settings.cluster.mode != ClusterMode::no} {
  const std::int64_t least = counts_slots_ ? kStagingDb + 1 : 1;
  databases_.resize(static_cast<std::size_t>(std::max(settings.server.databases, least)));
  for (auto& database : databases_) database = make_database();
  update_policy();
  update_namespaces();
}

Keyspace::~Keyspace() = default;

EditRules Keyspace::edit_rules() const { return {settings_.encoding, seed_}; }

bool Keyspace::has_field_deadlines() const {
  return std::ranges::any_of(
      in_use_, [this](DbIndex db) { return databases_[db]->keys_with_field_deadline() > 0; });
}

StreamFormat Keyspace::stream_format() const {
  StreamFormat newest = StreamFormat::none;
  for (const DbIndex db : in_use_) newest = std::max(newest, databases_[db]->stream_format());
  return newest;
}

std::size_t Keyspace::used_memory() const { return policy_->memory() + totals_.all().memory; }

void Keyspace::observe(ChangeObserver& observer) {
  if (std::ranges::count(observers_, &observer) == 0) observers_.push_back(&observer);
}

void Keyspace::update_policy() {
  const int wanted = static_cast<int>(settings_.eviction.policy);
  if (std::exchange(policy_number_, wanted) == wanted) return;
  policy_ = make_policy(*this, std::move(policy_));
}

void Keyspace::update_namespaces() {
  if (namespaces_.follows(settings_.eviction.namespaces)) return;
  for (const DbIndex db : in_use_) databases_[db]->prefix_totals().count_in(std::nullopt);
  const PrefixIndex old_prefixes = namespaces_.prefixes();
  const bool was_empty = namespaces_.empty();
  namespaces_.configure(settings_.eviction.namespaces);
  if (namespaces_.prefixes() != old_prefixes || namespaces_.empty() != was_empty) {
    for (const auto& database : databases_) {
      database->prefix_totals().restart(namespaces_.empty() ? nullptr : &namespaces_,
                                        database->table());
    }
  }
  for (const DbIndex db : in_use_) databases_[db]->count_in(&totals_, db);
  TimeBudget budget{clock_};
  count_namespaces(budget);
}

void Keyspace::count_namespaces(TimeBudget& budget) {
  counting_namespaces_ = std::ranges::any_of(in_use_, [&](DbIndex db) {
    Database& database = *databases_[db];
    while (database.prefix_totals().counting() && budget.step()) database.count_more_prefixes();
    return database.prefix_totals().counting();
  });
}

void Keyspace::count_slots() {
  if (std::exchange(counts_slots_, true)) return;
  for (const auto& database : databases_) database->count_slots();
}

std::unique_ptr<Database> Keyspace::make_database() {
  auto database = std::make_unique<Database>(heap_, seed_);
  if (counts_slots_) database->count_slots();
  if (!namespaces_.empty()) database->prefix_totals().restart(&namespaces_, database->table());
  return database;
}

void Keyspace::insert(DbIndex db, std::uint64_t hash, Entry* entry, PolicyBits policy_bits) {
  if (databases_[db]->size() == 0) note_in_use(db);
  databases_[db]->insert(hash, entry, policy_bits);
  miss_curve_.written(db, hash, *entry);
}

void Keyspace::note_large(DbIndex db, const Entry& entry) {
  if (is_too_large(*this, db, entry)) oversize_.emplace(db, entry.key());
}

std::optional<std::pair<DbIndex, const Entry*>> Keyspace::take_oversize() {
  if (!oversize_) return std::nullopt;
  const auto [db, key] = *std::exchange(oversize_, std::nullopt);
  Table& table = database(db).table();
  const EntryRef* ref = table.find(table.hash(key), key);
  if (ref == nullptr || !is_too_large(*this, db, *ref->entry())) return std::nullopt;
  return std::pair{db, ref->entry()};
}

void Keyspace::announce_created(DbIndex db, std::string_view key) {
  for (auto* observer : observers_of(db)) observer->created(db, key);
}

void Keyspace::announce_change(DbIndex db, std::string_view key, const Event& event) {
  ++changes_;
  for (auto* observer : observers_of(db)) observer->changed(db, key, event);
}

void Keyspace::announce_miss(DbIndex db, std::uint64_t hash, std::string_view key) {
  ++counters_.misses;
  if (!namespaces_.empty()) ++namespaces_.of(db, key).counters.misses;
  policy_->missed(hash);
  miss_curve_.read(db, hash, nullptr);
  for (auto* observer : observers_of(db)) observer->missed(db, key);
}

void Keyspace::announce_expired_fields(DbIndex db, std::string_view key,
                                       std::span<const std::string> fields) {
  counters_.expired_fields += fields.size();
  for (auto* observer : observers_of(db)) observer->fields_expired(db, key, fields);
  for (auto* observer : observers_of(db))
    observer->changed(db, key, {EventClass::hash, "hexpired"});
}

std::size_t Keyspace::reap(DbIndex db, const Entry& entry, UnixTime now) {
  Database& database = *databases_[db];
  const std::uint64_t hash = database.table().hash(entry.key());
  if (entry.deadline().is_due(now)) {
    remove(db, hash, entry, Cause::expired);
    return 0;
  }
  const Hash fields{entry, now};
  if (fields.size() == 0) {
    const std::size_t due = fields.hidden();
    const auto names = fields.hidden_names(due <= kFieldsAtOnce ? due : 0);
    counters_.expired_fields += due - names.size();
    // The fields are announced first, because removing the key frees its name.
    announce_expired_fields(db, entry.key(), names);
    remove(db, hash, entry, Cause::fields_expired);
    return names.size();
  }
  const auto before = database.begin_change(hash, entry);
  const auto names = fields.hidden_names(kFieldsAtOnce);
  EntryRef& ref = database.table().ref_of(hash, &entry);
  EntryWriter writer{heap_, ref.entry(), &database.table(), hash};
  Hash::Editor editor{writer, edit_rules()};
  for (const std::string& name : names) editor.erase(name);
  database.end_change(hash, ref, ref.entry(), before);
  announce_expired_fields(db, ref.entry()->key(), names);
  return names.size();
}

void Keyspace::remove(DbIndex db, std::uint64_t hash, const Entry& entry, Cause cause) {
  discard(detach(db, hash, entry, cause).entry(), freeing_for(cause));
}

void Keyspace::remove(DbIndex db, const Entry& entry, Cause cause) {
  remove(db, databases_[db]->table().hash(entry.key()), entry, cause);
}

EntryRef Keyspace::detach(DbIndex db, std::uint64_t hash, const Entry& entry, Cause cause) {
  // The EntryRef is copied first, because extracting the entry overwrites it.
  const EntryRef ref = databases_[db]->table().ref_of(hash, &entry);
  databases_[db]->extract(hash, &entry);
  if (cause == Cause::deleted || cause == Cause::unlinked) ++counters_.deleted;
  if (cause != Cause::fields_expired) {
    ++(cause == Cause::expired   ? counters_.expired
       : cause == Cause::evicted ? counters_.evicted
                                 : changes_);
  }
  if (!namespaces_.empty() && (cause == Cause::expired || cause == Cause::evicted)) {
    Namespace::Counters& counters = namespaces_.of(db, entry.key()).counters;
    ++(cause == Cause::expired ? counters.expiries : counters.evictions);
  }
  policy_->removed(ref.policy_bits(), hash, entry, cause);
  if (cause != Cause::evicted && cause != Cause::expired) miss_curve_.deleted(db, hash);
  for (auto* observer : observers_of(db)) observer->removed(db, entry.key(), cause);
  return ref;
}

void Keyspace::discard(Entry* entry, Freeing freeing) {
  if (entry->is_large()) discard(entry->take_large_value(), freeing);
  Entry::destroy(heap_, entry);
}

void Keyspace::discard(std::unique_ptr<LargeValue> large_value, Freeing freeing) {
  if (large_value->pinned()) return snapshot_->adopt(std::move(large_value));
  if (freeing == Freeing::lazily && large_value->slow_to_free()) {
    free_lazily(std::move(large_value));
  }
}

void Keyspace::free_lazily(std::shared_ptr<void> doomed) {
  ++pending_frees_;
  freer_.post([held = std::move(doomed)]() mutable { held.reset(); }, lifetime_.guard([this] {
    --pending_frees_;
    ++counters_.lazily_freed;
  }));
}

void Keyspace::flush(DbIndex db, Freeing freeing) {
  if (db == 0 && shard_.is_staging_db(kStagingDb)) flush(kStagingDb, freeing);
  leases_.void_database(db);
  auto old = std::exchange(databases_[db], make_database());
  databases_[db]->set_staged(shard_.is_staging_db(db));
  old->count_in(nullptr, db);
  if (const auto place = std::ranges::lower_bound(in_use_, db);
      place != in_use_.end() && *place == db) {
    in_use_.erase(place);
    totals_.note_changed(db);
  }
  flushes_.resize(databases_.size());
  ++flushes_[db];
  miss_curve_.replaced(db);
  changes_ += old->size();
  const bool large = old->table().bucket_count() > kLazyFlushBuckets;
  // A table that a snapshot is still writing must outlive the flush, so `maintain` frees it later.
  if (old->in_snapshot() || (freeing == Freeing::lazily && large)) {
    flushed_.push_back(std::move(old));
  } else {
    while (dismantle(*old, freeing)) {
    }
  }
  for (auto* observer : observers_of(db)) observer->replaced(db);
}

void Keyspace::flush_all(Freeing freeing) {
  leases_.void_all();
  // Observers hear of it even if there were no keys: a full sync may be about to load some.
  if (in_use_.empty() || shard_.owned()) flush(0, freeing);
  while (!in_use_.empty()) flush(in_use_.back(), freeing);
}

void Keyspace::swap(DbIndex first, DbIndex second) {
  ++changes_;
  if (first == second) return;
  std::swap(databases_[first], databases_[second]);
  policy_->swapped(first, second);
  for (const DbIndex db : {first, second}) {
    note_in_use(db);
    leases_.void_database(db);
    miss_curve_.replaced(db);
    for (auto* observer : observers_of(db)) observer->replaced(db);
  }
}

bool Keyspace::maintain(TimeBudget& budget) {
  if (!settings_.server.disable_thp) heap_.touch_pages_ahead(freer_);
  miss_curve_.maintain();
  if (policy_->maintain(budget)) return true;
  leases_.maintain(budget);
  if (counting_namespaces_) count_namespaces(budget);
  for (auto& database : flushed_) {
    if (database->in_snapshot()) continue;
    while (budget.step() && dismantle(*database, Freeing::lazily)) {
    }
  }
  std::erase_if(flushed_, [](const auto& database) {
    return !database->in_snapshot() && database->table().bucket_count() == 0;
  });
  for (const DbIndex db : in_use_) {
    while (databases_[db]->shrink() && budget.step()) {
    }
  }
  if (!budget.over()) defragmenter_.maintain(budget);
  return budget.over();
}

void Keyspace::note_in_use(DbIndex db) {
  const auto place = std::ranges::lower_bound(in_use_, db);
  if (place == in_use_.end() || *place != db) in_use_.insert(place, db);
  databases_[db]->count_in(&totals_, db);
}

bool Keyspace::dismantle(Database& database, Freeing freeing) {
  return database.dismantle_bucket(
      [&](std::unique_ptr<LargeValue> large_value) { discard(std::move(large_value), freeing); });
}

Freeing Keyspace::freeing_for(Cause cause) const {
  const auto& lazy = settings_.lazyfree;
  const bool lazily = cause == Cause::deleted                                     ? lazy.user_del
                      : cause == Cause::expired || cause == Cause::fields_expired ? lazy.expire
                      : cause == Cause::evicted                                   ? lazy.eviction
                                                                                  : true;
  return lazily ? Freeing::lazily : Freeing::at_once;
}

}  // namespace mayfly
