#include "store/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/check.h"
#include "common/copy_bytes.h"
#include "common/text.h"
#include "store/keyspace.h"

namespace mayfly {

Status check_loadable(const RecordHeader& header, DbIndex databases) {
  if (header.db >= databases) {
    return Error{fmt::format("key '{}' is in database {}, but `databases` is {}",
                             printable(header.key), header.db, databases)};
  }
  return {};
}

Loader::~Loader() {
  for (DbIndex db = 0; db < keyspace_.database_count(); ++db) keyspace_.database(db).end_growth();
  if (string_ != nullptr) keyspace_.discard(string_, Freeing::at_once);
  for (const Queued& queued : queue_) {
    if (queued.entry != nullptr) keyspace_.discard(queued.entry, Freeing::lazily);
  }
}

void Loader::expect_keys(DbIndex db, std::uint64_t count) {
  expected_db_ = db;
  expected_keys_ = count;
}

void Loader::begin(const RecordHeader& header) {
  header_ = header;
  if (status_) status_ = check_loadable(header, keyspace_.database_count());
  if (!status_) return;
  if (skip_due_at_ && header.deadline.is_due(*skip_due_at_)) {
    ++skipped_;
  } else if (header.type == ValueType::string && header.size > 0 &&
             header.size <= Entry::kMaxInlineValue) {
    string_ =
        Entry::create(keyspace_.heap(), header.key, header.type, header.deadline, header.size);
    string_filled_ = 0;
  } else {
    draft_.emplace(keyspace_.heap(), header.key, header.type, header.deadline);
  }
}

void Loader::add(const Element& element) {
  if (string_ != nullptr) {
    MAYFLY_CHECK(string_filled_ + element.name.size() <= header_.size);
    copy_bytes(element.name, string_->writable_bytes() + string_filled_);
    string_filled_ += element.name.size();
  } else if (draft_ && !add_element(draft_->writer(), keyspace_.edit_rules(), element)) {
    const std::string key = printable(draft_->writer().entry().key());
    status_ = Error{
        element.stream != nullptr
            ? fmt::format("the consumer groups of key '{}' contradict themselves", key)
            : fmt::format("key '{}' has the member '{}' twice", key, printable(element.name))};
  }
}

Status Loader::end() {
  if (string_ != nullptr) {
    MAYFLY_CHECK(string_filled_ == header_.size);
    enqueue(std::exchange(string_, nullptr));
  } else if (draft_) {
    enqueue(draft_->release());
    draft_.reset();
  }
  return status_;
}

Status Loader::finish() {
  for (Queued& queued : queue_) insert(queued);
  return status_;
}

void Loader::enqueue(Entry* entry) {
  Queued& place = queue_[next_++ % queue_.size()];
  insert(place);
  Database& database = keyspace_.database(header_.db);
  if (header_.db == expected_db_) database.grow_toward(expected_keys_);
  Table& table = database.table();
  place = {entry, table.hash(entry->key()), header_.db,
           keyspace_.policy().restore(header_.history)};
  if (table.size() == 0) return;
  table.prefetch_bucket(table.bucket_of(place.hash));
  database.index().prefetch(table.bucket_of(place.hash));
}

void Loader::insert(Queued& queued) {
  Entry* entry = std::exchange(queued.entry, nullptr);
  if (entry == nullptr) return;
  if (keyspace_.database(queued.db).table().find(queued.hash, entry->key()) != nullptr) {
    status_ = Error{fmt::format("key '{}' appears twice", printable(entry->key()))};
    return keyspace_.discard(entry, Freeing::lazily);
  }
  keyspace_.insert(queued.db, queued.hash, entry, queued.policy_bits);
  ++loaded_;
}

}  // namespace mayfly
