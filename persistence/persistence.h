// A node's dumps and AOF as one part: when they are saved, synced and rewritten.
#pragma once

#include <functional>
#include <memory>

#include "common/part.h"
#include "persistence/aof_lifecycle.h"
#include "persistence/dumps.h"
#include "persistence/load_plan.h"
#include "persistence/storage_state.h"

namespace mayfly {

struct Settings;

enum class FinalSave : std::uint8_t { if_configured, always, never };
// Where a node's data came from when it started.
enum class Recovered : std::uint8_t { nothing, dump, aof };

class Persistence final : public Part {
 public:
  struct Needs {
    const Keyspace& keyspace;
    ReplicationLog& repl_log;
    SnapshotQueue& snapshots;
    CutSource& role;
    Disk disk;
    std::shared_ptr<LazyJournal> journal;
    StorageState& state;  // Kept up to date for others to read.
    std::function<bool()> full_sync_running;
  };

  explicit Persistence(Needs needs);

  // Nothing is saved until this says that the node has loaded what it had stored.
  void start(const LoadPlan& loaded, std::uint64_t keys_skipped);
  Recovered recovered() const { return recovered_; }

  Dumps& dumps() { return dumps_; }
  AofLifecycle& aof() { return aof_; }
  const StorageState& state() const { return needs_.state; }

  // A tool has verified a backup of this data, which it may have taken from another node.
  void note_backup();

  // A full sync is about to replace the data, and has done so. Between the two, nothing may read
  // the replication log.
  void history_ending();
  void history_replaced();

  // Whether the data would outlive a shutdown of that kind.
  bool keeps_data(FinalSave save) const;
  // Call it at the start of a shutdown, before writes are paused.
  void prepare_to_finish(FinalSave save);
  // Blocks until the AOF is synced and any final dump is saved. No write may follow a success.
  Status finish(FinalSave save);

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;
  Status reconfigure() override;

 private:
  bool saves_at_end(FinalSave save) const;
  void update_state();

  Needs needs_;
  const Settings& settings_;
  Dumps dumps_;
  AofLifecycle aof_;
  bool started_ = false;
  Recovered recovered_ = Recovered::nothing;
  std::uint64_t keys_loaded_ = 0;
  std::uint64_t keys_skipped_ = 0;
  UnixTime last_backup_{};
  bool drained_for_shutdown_ = false;
};

}  // namespace mayfly
