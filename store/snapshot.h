// Writes the keyspace as it was at one instant, the cut, while it goes on changing. No fork.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/time_budget.h"
#include "store/large_value.h"
#include "store/record.h"

namespace mayfly {

class Database;
class Keyspace;
class EntryRef;
class Snapshot;

class SnapshotSink {
 public:
  virtual ~SnapshotSink() = default;
  // Takes the records that are written in one go, which may come at any moment.
  virtual RecordSink& whole() = 0;
  // Takes one large record at a time, in parts. It stays open while whole records arrive.
  virtual RecordSink& sliced() = 0;
};

// Which buckets of one table a snapshot has written. Those added since the cut count as written.
class TableCut {
 public:
  TableCut(Snapshot& snapshot, Database& database, DbIndex number);
  TableCut(const TableCut&) = delete;
  TableCut& operator=(const TableCut&) = delete;
  ~TableCut();

  void preserve(std::size_t bucket);
  // Writes the cursor's bucket and moves on. Returns false at the end.
  bool step();

 private:
  Snapshot& snapshot_;
  Database& database_;
  DbIndex number_;
  std::size_t keys_;
  std::vector<bool> written_;
  std::size_t cursor_ = 0;
};

// The cut is its construction; destroying it early abandons it. Whatever is about to change a
// bucket has it written first. A large value is only pinned then, and written later, a part at a
// time.
class Snapshot {
 public:
  // Keys and fields that are due at `skip_due_at`, if it is given, are left out.
  Snapshot(Keyspace& keyspace, SnapshotSink& sink, std::optional<UnixTime> skip_due_at);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  // Returns whether anything is left to write.
  bool advance(TimeBudget& budget);

  std::uint64_t written() const { return written_; }
  // The keys that were left out, or that lost fields.
  std::uint64_t skipped() const { return skipped_; }

  // Takes a pinned value whose key has gone.
  void adopt(std::unique_ptr<LargeValue> large_value);
  // Writes a pinned value now, for a change that cannot wait.
  void finish(const LargeValue& large_value);

 private:
  friend class TableCut;

  struct Pinned {
    std::string key;
    RecordHeader header;
    LargeValue* large_value;
    std::unique_ptr<LargeValue> orphan;
  };

  void write(DbIndex db, const EntryRef& ref);
  // Writes a little of the first pinned value.
  void step_pinned();
  void unpin(Pinned& pinned);

  Keyspace& keyspace_;
  SnapshotSink& sink_;
  UnixTime hide_before_;
  std::deque<TableCut> tables_;
  std::unordered_map<const LargeValue*, Pinned> pinned_;
  std::deque<const LargeValue*> queue_;     // The order in which they were pinned.
  std::unique_ptr<LargeValue::Walk> walk_;  // Through the first of them.
  std::uint64_t written_ = 0;
  std::uint64_t skipped_ = 0;
};

}  // namespace mayfly
