#include "store/snapshot.h"

#include <utility>

#include "common/check.h"
#include "common/prefetch.h"
#include "store/keyspace.h"
#include "store/types/value.h"

namespace mayfly {
namespace {

// A value that holds more memory than this is written in slices.
constexpr std::size_t kLargeValue = std::size_t{64} << 10;

class WithoutDueFields final : public RecordSink {
 public:
  WithoutDueFields(RecordSink& sink, UnixTime horizon) : sink_{sink}, horizon_{horizon} {}

  void begin(const RecordHeader& header) override { sink_.begin(header); }
  void add(const Element& element) override {
    if (!element.deadline.is_due(horizon_)) sink_.add(element);
  }
  Status end() override { return sink_.end(); }

 private:
  RecordSink& sink_;
  UnixTime horizon_;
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
    database_.table().for_each(bucket, [](const Slot& slot) { prefetch_line(slot.entry()); });
  }
  database_.table().for_each(bucket, [this](const Slot& slot) { snapshot_.write(number_, slot); });
}

bool TableCut::step() {
  constexpr std::size_t kAhead = 3;
  if (cursor_ == written_.size()) return false;
  if (const std::size_t ahead = cursor_ + kAhead; ahead < written_.size() && !written_[ahead]) {
    database_.table().for_each(ahead, [](const Slot& slot) {
      prefetch_line(slot.entry());
      prefetch_line(reinterpret_cast<const char*>(slot.entry()) + 64);
    });
  }
  preserve(cursor_);
  ++cursor_;
  return true;
}

Snapshot::Snapshot(Keyspace& keyspace, SnapshotSink& sink, std::optional<UnixTime> skip_due_at)
    : keyspace_{keyspace}, sink_{sink}, horizon_{skip_due_at.value_or(kNoHorizon)} {
  MAYFLY_CHECK(keyspace.snapshot() == nullptr);
  keyspace.set_snapshot(this);
  for (const DbIndex db : keyspace.in_use()) tables_.emplace_back(*this, keyspace.database(db), db);
}

Snapshot::~Snapshot() {
  while (!pinned_.empty()) unpin(pinned_.begin()->second);
  keyspace_.set_snapshot(nullptr);
}

// Pinned values go first, since commands may be waiting for them.
bool Snapshot::advance(Slice& slice) {
  do {
    if (!queue_.empty()) {
      step_pinned();
    } else if (tables_.empty()) {
      return false;
    } else if (!tables_.front().step()) {
      tables_.pop_front();
    }
  } while (slice.step());
  return true;
}

void Snapshot::adopt(std::unique_ptr<Box> box) {
  Pinned& pinned = pinned_.at(box.get());
  pinned.orphan = std::move(box);
}

void Snapshot::finish(const Box& box) {
  while (box.pinned()) step_pinned();
}

void Snapshot::write(DbIndex db, const Slot& slot) {
  Entry& entry = *slot.entry();
  if (entry.deadline().is_due(horizon_) || entry.field_deadline().is_due(horizon_)) {
    ++skipped_;
    if (entry.deadline().is_due(horizon_) || all_fields_due(entry, horizon_)) return;
  }
  ++written_;
  RecordHeader header = record_header(db, entry, horizon_);
  header.history = keyspace_.policy().history(slot.mark());
  if (!entry.boxed() || entry.box().memory() <= kLargeValue) {
    MAYFLY_CHECK(write_record(header, entry, sink_.whole(), horizon_));
    return;
  }
  Box& box = entry.writable_box();
  box.set_pinned(true);
  pinned_.emplace(&box, Pinned{std::string{entry.key()}, header, &box});
  queue_.push_back(&box);
}

void Snapshot::step_pinned() {
  Pinned& pinned = pinned_.at(queue_.front());
  WithoutDueFields sink{sink_.sliced(), horizon_};
  if (!walk_) {
    pinned.header.key = pinned.key;
    sink.begin(pinned.header);
    walk_ = pinned.box->walk();
  }
  if (walk_->step(sink)) return;
  MAYFLY_CHECK(sink.end());
  queue_.pop_front();
  unpin(pinned);
}

void Snapshot::unpin(Pinned& pinned) {
  walk_.reset();
  const Box* box = pinned.box;
  pinned.box->set_pinned(false);
  if (pinned.orphan) keyspace_.discard(std::move(pinned.orphan), Freeing::lazily);
  pinned_.erase(box);
  for (const DbIndex db : keyspace_.in_use()) keyspace_.database(db).restore_pinned_bounds();
}

}  // namespace mayfly
