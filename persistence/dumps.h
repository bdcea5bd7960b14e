// Saves the dump: when asked, at the save points, after a flush, and again after a failure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/folder.h"
#include "common/info.h"
#include "common/settings/persistence_settings.h"
#include "persistence/snapshot_series.h"

namespace mayfly {

class Dumps {
 public:
  using Expired = SnapshotRequest::Expired;

  // `changed` is called whenever `refusal` may have something new to say.
  Dumps(const Keyspace& keyspace, SnapshotQueue& snapshots, Folder& folder, Task changed);

  // Once the node has loaded: changes count from here.
  void start();
  // A full sync is about to flush the keyspace, which is no reason to save.
  void data_ending();
  // A full sync has brought data that no dump holds.
  void data_replaced();

  bool saving() const { return saves_.running(); }
  void save_in_background(Expired expired = Expired::skip);
  // Blocks. It takes the place of a save that is under way.
  Status save(Expired expired = Expired::skip);
  void cancel() { saves_.cancel(); }

  UnixTime last_save() const { return last_save_; }
  // The MISCONF error that writes get, or empty.
  std::string_view refusal() const;

  SteadyTime advance(SteadyTime now);
  // As in Redis, the snapshot for a full sync counts as a save in progress.
  void report(Info::Writer out, bool full_sync_running) const;
  void reset_counters() { saves_.reset_counters(); }

 private:
  // The databases that had keys at some moment, and how often each had been flushed by then.
  using FlushCounts = std::vector<std::pair<DbIndex, std::uint64_t>>;

  FlushCounts flush_counts() const;
  bool holds_flushed_keys() const;
  std::uint64_t unsaved_changes() const;
  void ended(const Status& status);

  const Keyspace& keyspace_;
  const PersistenceSettings& settings_;
  const Clock& clock_;
  Folder& folder_;
  Task changed_;
  SnapshotSeries saves_;
  std::uint64_t replacing_changes_ = 0;  // Those of full syncs, which the keyspace does not count.
  std::uint64_t changes_at_cut_ = 0;
  std::uint64_t changes_saved_ = 0;
  FlushCounts flushes_at_cut_;
  FlushCounts flushes_saved_;
  UnixTime last_save_;
  SteadyTime saved_at_;
  std::string refusal_;
};

}  // namespace mayfly
