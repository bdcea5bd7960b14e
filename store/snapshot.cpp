#include "store/snapshot.h"

#include <utility>

#include "common/check.h"
#include "common/prefetch.h"
#include "store/keyspace.h"
#include "store/types/value.h"

namespace mayfly {
namespace {

// A value that holds more memory than this is written a part at a time.
constexpr std::size_t kLargeValue = std::size_t{64} << 10;

class WithoutDueFields final : public RecordSink {
 public:
  WithoutDueFields(RecordSink& sink, UnixTime hide_before)
      : sink_{sink}, hide_before_{hide_before} {}

  void begin(const RecordHeader& header) override { sink_.begin(header); }
  void add(const Element& element) override {
    if (!element.deadline.is_due(hide_before_)) sink_.add(element);
  }
  Status end() override { return sink_.end(); }

 private:
  RecordSink& sink_;
  UnixTime hide_before_;
};

}  // namespace

TableCut::TableCut(Snapshot& snapshot, Database& database, DbIndex number)
    : snapshot_{snapshot},
      database_{database},
      number_{number},
      keys_{database.size()},
      written_(database.table().bucket_count()) {
  database_.set_cut(this);
}

TableCut::~TableCut() { database_.set_cut(nullptr); }

void TableCut::preserve(std::size_t bucket) {
  if (bucket >= written_.size() || written_[bucket]) return;
  written_[bucket] = true;
  if (keys_ > 0) snapshot_.sink_.whole().expect_keys(number_, std::exchange(keys_, 0));
  if (bucket != cursor_) {
    database_.table().for_each(bucket, [](const EntryRef& ref) { prefetch_line(ref.entry()); });
  }
  database_.table().for_each(bucket,
                             [this](const EntryRef& ref) { snapshot_.write(number_, ref); });
}

bool TableCut::step() {
  constexpr std::size_t kAhead = 3;
  if (cursor_ == written_.size()) return false;
  if (const std::size_t ahead = cursor_ + kAhead; ahead < written_.size() && !written_[ahead]) {
    database_.table().for_each(ahead, [](const EntryRef& ref) {
      prefetch_line(ref.entry());
      prefetch_line(reinterpret_cast<const char*>(ref.entry()) + 64);
    });
  }
  preserve(cursor_);
  ++cursor_;
  return true;
}

Snapshot::Snapshot(Keyspace& keyspace, SnapshotSink& sink, std::optional<UnixTime> skip_due_at)
    : keyspace_{keyspace}, sink_{sink}, hide_before_{skip_due_at.value_or(kHideNothing)} {
  MAYFLY_CHECK(keyspace.snapshot() == nullptr);
  keyspace.set_snapshot(this);
  for (const DbIndex db : keyspace.in_use()) tables_.emplace_back(*this, keyspace.database(db), db);
}

Snapshot::~Snapshot() {
  while (!pinned_.empty()) unpin(pinned_.begin()->second);
  keyspace_.set_snapshot(nullptr);
}

// Pinned values go first, since commands may be waiting for them.
bool Snapshot::advance(TimeBudget& budget) {
  do {
    if (!queue_.empty()) {
      step_pinned();
    } else if (tables_.empty()) {
      return false;
    } else if (!tables_.front().step()) {
      tables_.pop_front();
    }
  } while (budget.step());
  return true;
}

void Snapshot::adopt(std::unique_ptr<LargeValue> large_value) {
  Pinned& pinned = pinned_.at(large_value.get());
  pinned.orphan = std::move(large_value);
}

void Snapshot::finish(const LargeValue& large_value) {
  while (large_value.pinned()) step_pinned();
}

void Snapshot::write(DbIndex db, const EntryRef& ref) {
  Entry& entry = *ref.entry();
  if (entry.deadline().is_due(hide_before_) || entry.field_deadline().is_due(hide_before_)) {
    ++skipped_;
    if (entry.deadline().is_due(hide_before_) || all_fields_due(entry, hide_before_)) return;
  }
  ++written_;
  RecordHeader header = record_header(db, entry, hide_before_);
  header.history = keyspace_.policy().history(ref.policy_bits());
  if (!entry.is_large() || entry.large_value().memory() <= kLargeValue) {
    MAYFLY_CHECK(write_record(header, entry, sink_.whole(), hide_before_));
    return;
  }
  LargeValue& large_value = entry.writable_large_value();
  large_value.set_pinned(true);
  pinned_.emplace(&large_value, Pinned{std::string{entry.key()}, header, &large_value});
  queue_.push_back(&large_value);
}

void Snapshot::step_pinned() {
  Pinned& pinned = pinned_.at(queue_.front());
  WithoutDueFields sink{sink_.sliced(), hide_before_};
  if (!walk_) {
    pinned.header.key = pinned.key;
    sink.begin(pinned.header);
    walk_ = pinned.large_value->walk();
  }
  if (walk_->step(sink)) return;
  MAYFLY_CHECK(sink.end());
  queue_.pop_front();
  unpin(pinned);
}

void Snapshot::unpin(Pinned& pinned) {
  walk_.reset();
  const LargeValue* large_value = pinned.large_value;
  pinned.large_value->set_pinned(false);
  if (pinned.orphan) keyspace_.discard(std::move(pinned.orphan), Freeing::lazily);
  pinned_.erase(large_value);
  for (const DbIndex db : keyspace_.in_use()) keyspace_.database(db).restore_pinned_bounds();
}

}  // namespace mayfly
