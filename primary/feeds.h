// All of a node's feeds, and the snapshots that their full syncs share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string_view>

#include "persistence/disk.h"
#include "persistence/snapshot_queue.h"
#include "primary/feed.h"

namespace mayfly {

struct SyncCounters {
  std::uint64_t full = 0;
  std::uint64_t partial_ok = 0;
  std::uint64_t partial_refused = 0;
};

class Feeds {
 public:
  // What a replica already has.
  struct Held {
    std::string id;
    Offset offset;
  };

  // `before_sending` is told where the stream ends before any replica can get bytes up to there.
  Feeds(const ReplicationSettings& settings, const Clock& clock, ReplicationLog& repl_log,
        SnapshotQueue& snapshots, const Disk& disk, std::function<void(LogPosition)> before_sending)
      : settings_{settings},
        clock_{clock},
        repl_log_{repl_log},
        snapshots_{snapshots},
        worker_{disk.file_worker},
        folder_{disk.folder},
        before_sending_{std::move(before_sending)} {}

  // The feed lives until it is closed.
  Feed& open(ReplicaHello hello, std::optional<Held> held);
  void close(const Feed& feed);
  // For when the stream changes its id or its history: replicas must ask again.
  void end_all(std::string_view why);

  // Starts snapshots, keeps waiting replicas alive, and ends silent ones.
  void maintain(SteadyTime now);
  // Lets the feeds send all that has been appended so far.
  void publish();

  // Those that have not ended.
  template <typename Visit>
  void for_each(Visit&& visit) const {
    for (const Feed& feed : feeds_) {
      if (!feed.ended()) visit(feed);
    }
  }
  std::size_t count_applied(Offset offset) const;
  std::size_t count_synced(Offset offset) const;
  // The replicas that acknowledged something no longer ago than `min-replicas-max-lag`.
  std::size_t count_healthy(SteadyTime now) const;
  bool empty() const { return feeds_.empty(); }
  bool syncing() const { return ticket_.has_value(); }
  SyncCounters& counters() { return counters_; }

 private:
  void request_snapshot(bool standalone);
  void deliver(const Status& status, const std::shared_ptr<File>& file);

  const ReplicationSettings& settings_;
  const Clock& clock_;
  ReplicationLog& repl_log_;
  SnapshotQueue& snapshots_;
  Worker& worker_;
  Folder& folder_;
  std::function<void(LogPosition)> before_sending_;
  std::list<Feed> feeds_;
  std::optional<SnapshotQueue::Ticket> ticket_;
  SteadyTime next_keep_alive_{};
  SyncCounters counters_;
};

}  // namespace mayfly
