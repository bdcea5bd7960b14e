#include "store/db.h"

#include <algorithm>
#include <vector>

#include "common/copy_bytes.h"
#include "common/prefetch.h"
#include "common/settings/settings.h"
#include "store/keyspace.h"
#include "store/snapshot.h"
#include "store/types/hash.h"
#include "store/types/string.h"

namespace mayfly {

EntryHeap& heap_of(const Db& db) { return db.keyspace().heap(); }

Database& Db::database() const { return keyspace_->database(index_); }

EditRules Db::rules() const { return keyspace_->edit_rules(); }

std::size_t Db::size() const { return database().size(); }

inline bool Db::may_be_due(const Slot& slot) const {
  return slot.entry()->deadline().is_due(access_->now) || slot.has_timed_fields();
}

// Fields are reaped only if all can be, so a command that looks a key up twice sees one entry.
Slot* Db::settle(Slot& slot, ExpiredKeys expired) const {
  const Entry& entry = *slot.entry();
  const bool gone = is_expired(entry);
  if (expired != ExpiredKeys::reap) return gone ? nullptr : &slot;
  const std::size_t due_fields = gone ? 0 : Hash{entry, horizon()}.hidden();
  if (gone || (due_fields > 0 && due_fields <= Keyspace::kFieldsAtOnce)) {
    keyspace_->reap(index_, entry, access_->now);
  }
  return gone ? nullptr : &slot;
}

inline Slot* Db::locate(std::uint64_t hash, std::string_view key) const {
  Slot* slot = database().table().find(hash, key);
  return slot != nullptr && may_be_due(*slot) ? settle(*slot, access_->expired) : slot;
}

inline Slot* Db::claim(std::uint64_t hash, std::string_view key) const {
  Slot* slot = database().table().find(hash, key);
  if (slot == nullptr || !may_be_due(*slot) || access_->expired == ExpiredKeys::show) return slot;
  return settle(*slot, ExpiredKeys::reap);
}

inline void Db::touch(Slot& slot, std::uint64_t hash) const {
  if (access_->touches) slot.set_mark(keyspace_->policy().touch(slot.mark(), hash, *slot.entry()));
}

const Entry* Db::look_up(std::string_view key, bool is_use, bool is_read) const {
  const std::uint64_t hash = database().table().hash(key);
  Slot* slot = locate(hash, key);
  if (slot == nullptr) {
    if (is_read) keyspace_->announce_miss(index_, hash, key);
    return nullptr;
  }
  if (is_read) {
    ++keyspace_->counters().hits;
    keyspace_->miss_curve().read(index_, hash, slot->entry());
  }
  if (is_use) {
    const Mark before = slot->mark();
    touch(*slot, hash);
    if (slot->mark() != before) keyspace_->recent_uses().note(index_, key, slot->mark());
  }
  return slot->entry();
}

AccessHistory Db::history(const Entry& entry) const {
  Table& table = database().table();
  return keyspace_->policy().history(table.slot_of(table.hash(entry.key()), &entry).mark());
}

void Db::set(std::string_view key, std::string_view string, Deadline deadline) const {
  const std::uint64_t hash = database().table().hash(key);
  Slot* old = claim(hash, key);
  if (old != nullptr) {
    const auto before = database().begin_change(hash, *old->entry());
    if (old->entry()->try_overwrite(string, deadline)) {
      database().end_change(hash, *old, old->entry(), before);
      keyspace_->miss_curve().written(index_, hash, *old->entry());
      return touch(*old, hash);
    }
  }
  if (string.size() <= Entry::kMaxInlineValue) {
    Entry* entry = Entry::create(keyspace_->heap(), key, String::kType, deadline, string.size());
    copy_bytes(string, entry->writable_bytes());
    return install(hash, old, entry, {});
  }
  Draft draft{keyspace_->heap(), key, String::kType, deadline};
  String::Editor{draft.cell(), rules()}.assign(string);
  install(hash, old, draft.release(), {});
}

void Db::put(Draft& draft, const std::optional<AccessHistory>& history) const {
  Entry* entry = draft.release();
  const std::uint64_t hash = database().table().hash(entry->key());
  std::optional<Mark> mark;
  if (history) mark = keyspace_->policy().restore(*history);
  install(hash, claim(hash, entry->key()), entry, mark);
}

void Db::copy(const Entry& source, std::string_view key) const {
  Draft draft{keyspace_->heap(), key, source, source.boxed() ? source.box().clone() : nullptr};
  put(draft);
}

void Db::take(const Db& from, const Entry& source, std::string_view key) const {
  const Table& table = database().table();
  const Slot old = keyspace_->detach(from.index_, table.hash(source.key()), source, Cause::moved);
  Draft draft{keyspace_->heap(), key, source, old.entry()->take_box()};
  keyspace_->discard(old.entry(), Freeing::at_once);
  const std::uint64_t hash = table.hash(key);
  install(hash, claim(hash, key), draft.release(), keyspace_->policy().carry(old.mark()));
}

void Db::install(std::uint64_t hash, Slot* old, Entry* entry, std::optional<Mark> mark) const {
  if (old == nullptr) {
    keyspace_->insert(index_, hash, entry, mark ? *mark : keyspace_->policy().admit(hash, *entry));
    return keyspace_->announce_created(index_, entry->key());
  }
  Entry* replaced = old->entry();
  database().end_change(hash, *old, entry, database().begin_change(hash, *replaced));
  keyspace_->miss_curve().written(index_, hash, *entry);
  mark ? old->set_mark(*mark) : touch(*old, hash);
  const bool lazily = keyspace_->settings().lazyfree.server_del;
  keyspace_->discard(replaced, lazily ? Freeing::lazily : Freeing::at_once);
}

void Db::set_deadline(const Entry& entry, Deadline deadline) const {
  Table& table = database().table();
  const std::uint64_t hash = table.hash(entry.key());
  Slot& slot = table.slot_of(hash, &entry);
  const auto before = database().begin_change(hash, entry);
  Cell{keyspace_->heap(), slot.entry(), &table, hash}.set_deadline(deadline);
  database().end_change(hash, slot, slot.entry(), before);
  keyspace_->miss_curve().written(index_, hash, *slot.entry());
}

void Db::changed(std::string_view key, Event event) const {
  keyspace_->announce_change(index_, key, event);
}

bool Db::remove(std::string_view key, Cause cause) const {
  const std::uint64_t hash = database().table().hash(key);
  const Slot* slot = locate(hash, key);
  if (slot == nullptr) {
    keyspace_->miss_curve().deleted(index_, hash);  // A larger cache might have held it.
    return false;
  }
  keyspace_->remove(index_, hash, *slot->entry(), cause);
  return true;
}

std::uint64_t Db::scan(std::uint64_t cursor, FunctionRef<void(const Entry&)> visit) const {
  Table& table = database().table();
  std::vector<const Entry*> due;
  cursor = table.scan(cursor, [&](std::size_t bucket) {
    table.for_each(bucket, [](const Slot& slot) { prefetch_line(slot.entry()); });
    table.for_each(bucket, [&](const Slot& slot) {
      if (!is_expired(*slot.entry())) return visit(*slot.entry());
      if (access_->expired == ExpiredKeys::reap) due.push_back(slot.entry());
    });
  });
  for (const Entry* entry : due) keyspace_->reap(index_, *entry, access_->now);
  return cursor;
}

// If nearly every key is expired, drawing would not end, so the table is searched instead.
const Entry* Db::random_entry() const {
  constexpr int kDraws = 100;
  for (int draw = 0; draw < kDraws && size() > 0; ++draw) {
    const Entry* entry = database().random_slot(keyspace_->random()).entry();
    if (!is_expired(*entry)) return entry;
    if (access_->expired == ExpiredKeys::reap) keyspace_->reap(index_, *entry, access_->now);
  }
  Table& table = database().table();
  const std::size_t start = keyspace_->random().below(table.bucket_count());
  const Entry* live = nullptr;
  for (std::size_t i = 0; i < table.bucket_count() && live == nullptr; ++i) {
    table.for_each((start + i) % table.bucket_count(), [&](const Slot& slot) {
      if (!is_expired(*slot.entry())) live = slot.entry();
    });
  }
  return live;
}

OpenEntry::OpenEntry(const Db& db, std::string_view key, ValueType type, Db::IfMissing if_missing)
    : db_{db}, key_{key}, hash_{db.database().table().hash(key)} {
  Keyspace& keyspace = db.keyspace();
  Entry* entry = nullptr;
  const bool creates = if_missing == Db::IfMissing::create;
  if (Slot* slot = creates ? db.claim(hash_, key) : db.locate(hash_, key)) {
    db.touch(*slot, hash_);
    entry = slot->entry();
    wrong_type_ = entry->type() != type;
  } else if (creates) {
    entry = Entry::create(keyspace.heap(), key, type, Deadline{}, 0);
    keyspace.insert(db.index(), hash_, entry, keyspace.policy().admit(hash_, *entry));
    created_ = true;
  }
  if (entry == nullptr || wrong_type_) return;
  const auto before = db.database().begin_change(hash_, *entry);
  memory_before_ = before.memory;
  deadline_before_ = before.deadline;
  field_deadline_before_ = before.field_deadline;
  if (entry->boxed() && entry->box().pinned()) keyspace.snapshot()->finish(entry->box());
  cell_.emplace(keyspace.heap(), entry, &db.database().table(), hash_);
}

void OpenEntry::changed(Event event) {
  if (!std::exchange(changed_, true) && created_)
    db_.keyspace().announce_created(db_.index(), key_);
  db_.changed(key_, event);
}

void OpenEntry::field_expired(std::string_view field) {
  const std::string fields[] = {std::string{field}};
  db_.keyspace().announce_expired_fields(db_.index(), key_, fields);
}

void OpenEntry::close(bool emptied) {
  Database& database = db_.database();
  Slot& slot = database.table().slot_of(hash_, &cell_->entry());
  Entry* entry = slot.entry();
  database.end_change(hash_, slot, entry,
                      {memory_before_, deadline_before_, field_deadline_before_});
  if (created_ && !changed_) {
    database.extract(hash_, entry);
    db_.keyspace().discard(entry, Freeing::at_once);
  } else if (emptied) {
    db_.keyspace().remove(db_.index(), hash_, *entry, Cause::deleted);
  } else {
    db_.keyspace().miss_curve().written(db_.index(), hash_, *entry);
  }
}

}  // namespace mayfly
