// The snapshots of one purpose, dumps or rewrites: the one under way, and how the last one went.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "common/clock.h"
#include "persistence/snapshot_queue.h"

namespace mayfly {

class SnapshotSeries {
 public:
  SnapshotSeries(SnapshotQueue& queue, const Clock& clock) : queue_{queue}, clock_{clock} {}

  using Done = std::function<void(Status)>;

  // No snapshot of this series may be running. If `conclude` is given, a written snapshot counts as
  // running until `conclude` calls back, which it must not do after `cancel`.
  void start(SnapshotRequest request, std::function<void(Done)> conclude = {});
  // These do nothing if no snapshot is running. `complete` does not wait for `conclude`.
  void cancel();
  void complete();

  bool running() const { return ticket_.has_value(); }
  const Status& last_status() const { return last_status_; }
  SteadyTime last_ended() const { return last_ended_; }

  // These durations are for INFO, and are -1 if there is no such snapshot.
  std::int64_t running_seconds() const;
  std::int64_t last_seconds() const { return last_seconds_; }
  std::uint64_t started() const { return started_; }
  std::uint64_t failures_in_a_row() const { return failures_in_a_row_; }
  void reset_counters() { started_ = 0; }

 private:
  SnapshotQueue& queue_;
  const Clock& clock_;
  std::optional<SnapshotQueue::Ticket> ticket_;
  SteadyTime asked_at_{};
  SteadyTime last_ended_{};
  Status last_status_;
  std::int64_t last_seconds_ = -1;
  std::uint64_t started_ = 0;
  std::uint64_t failures_in_a_row_ = 0;
};

}  // namespace mayfly
