// Loads what a node has stored, a slice at a time, and sets the stream to match.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "persistence/disk.h"
#include "persistence/load_plan.h"
#include "persistence/snapshot_load.h"
#include "replica/applier.h"
#include "replica/redis_aof_load.h"

namespace mayfly {

// Expired keys stay, for the role to deal with, unless nobody needs to hear of their removal.
class StartupLoad {
 public:
  StartupLoad(const Services& services, ReplicationLog& repl_log, const Disk& disk,
              std::shared_ptr<LazyJournal> journal);

  // Returns whether it could use another slice at once.
  bool advance();

  bool ended() const { return ended_; }
  const Status& status() const { return status_; }
  const LoadPlan& plan() const { return plan_; }

  std::uint64_t bytes_loaded() const;
  std::uint64_t bytes_total() const;
  std::uint64_t keys_skipped() const { return keys_skipped_; }

 private:
  void begin(Result<LoadPlan>& plan);
  void snapshot_loaded();
  bool replay(TimeBudget& budget);
  bool load_redis_aof(TimeBudget& budget);
  void end(const Status& status);

  const Services& services_;
  ReplicationLog& repl_log_;
  Worker& worker_;
  std::shared_ptr<LazyJournal> journal_;
  SteadyTime began_;
  LoadPlan plan_;
  std::optional<SnapshotLoad> snapshot_;
  std::optional<BlockReader> chunks_;
  std::optional<Applier> applier_;
  std::optional<RedisAofLoad> redis_aof_;
  std::uint64_t keys_skipped_ = 0;
  bool ended_ = false;
  Status status_;
  Lifetime lifetime_;
};

}  // namespace mayfly
