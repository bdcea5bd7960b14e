// The life of the AOF: switched on and off, rewritten, and started afresh after a full sync.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/info.h"
#include "persistence/aof_writer.h"
#include "persistence/snapshot_series.h"

namespace mayfly {

class AofLifecycle {
 public:
  enum class Asked : std::uint8_t { started, scheduled, already_running };

  // `changed` is called whenever `describe` may have something new to say.
  AofLifecycle(const AofContext& context, SnapshotQueue& snapshots, const CutSource& role,
               std::shared_ptr<LazyJournal> journal, Task changed);

  // Once the node has loaded: goes on with the generation that it loaded from, if there is one.
  void start(const std::optional<Generation>& loaded);
  // Follows `appendonly`.
  void reconfigure();
  void history_ending();
  void history_replaced();

  // For BGREWRITEAOF. With the AOF off, it writes one that nothing is added to.
  Asked rewrite();
  void hasten_sync();
  // Blocks until the AOF, if it is on, holds the whole stream and is synced.
  Status finish();

  void describe(StorageState& state);
  SteadyTime advance(SteadyTime now);
  void report(Info& info) const;
  void reset_counters() { rewrites_.reset_counters(); }

 private:
  // What a restart would load of the present history.
  struct Base {
    Offset cut;
    std::uint64_t size;
    SteadyTime since;  // When it was written or loaded.
  };

  void start_rewrite();
  void rewritten(const Status& status);
  void cancel_rewrite();
  bool rewrite_due(SteadyTime now) const;
  bool rewrite_would_waste(SteadyTime now) const;
  void stop_writing();
  std::uint64_t size() const;
  const Status& status() const { return base_ ? writer_->status() : first_base_; }

  AofContext context_;
  const CutSource& role_;
  std::shared_ptr<LazyJournal> journal_;
  Task changed_;
  SnapshotSeries rewrites_;
  std::optional<AofWriter> writer_;    // From the first base's cut on.
  std::unique_ptr<NewBase> new_base_;  // From a rewrite's cut to its end.
  std::optional<Base> base_;
  Status first_base_;  // Why there is no base, if an attempt has failed.
  bool on_ = false;
  // Whether replies wait for the AOF even while it has no base. They do unless it has only just
  // been switched on, which should not stall a node that is serving.
  bool promised_ = false;
  bool rewrite_scheduled_ = false;
  std::string refusal_;
};

}  // namespace mayfly
