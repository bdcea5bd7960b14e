// Keeps a snapshot of data that is about to be replaced, if it may hold writes that no other node
// has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/part.h"
#include "common/settings/persistence_settings.h"
#include "common/worker.h"
#include "persistence/disk.h"
#include "persistence/snapshot_series.h"

namespace mayfly {

class ReplicationLog;

// The newest file. Those before it have dated names, as replaced dumps do.
inline std::string set_aside_name_of(const std::string& dump_name) {
  return dump_name + ".set-aside";
}

// How many bytes at the end of the stream `own` are not in `other`. It gives nothing if the two
// record no history in common, which they may have had all the same.
std::optional<std::uint64_t> bytes_missing_from(const ReplicationState& other,
                                                const ReplicationState& own);

// For a start that passes over the dump. The dump itself stays. It waits for the disk.
Status set_dump_aside(const PersistenceSettings& settings, Folder& folder, UnixTime now);

class SetAside final : public Part {
 public:
  SetAside(Keyspace& keyspace, const ReplicationLog& repl_log, SnapshotQueue& snapshots,
           const Disk& disk);

  // Call it once the node has loaded what it had stored, which may have set a file aside.
  void start() { started_ = true; }

  // A full sync is about to bring the history `incoming`. Returns false while a snapshot is being
  // saved. If that fails, the sync goes on: a node that stays out of step helps nobody.
  // `shared_up_to` is how far that history is known to have this node's, beyond what its ids tell.
  bool prepare_to_replace(const ReplicationState& incoming, std::optional<Offset> shared_up_to);

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;

 private:
  bool is_empty() const;
  void warn(std::optional<std::uint64_t> missing) const;

  Keyspace& keyspace_;
  const PersistenceSettings& settings_;
  const ReplicationLog& repl_log_;
  Disk disk_;
  SnapshotSeries saves_;
  std::optional<ReplicationState> saved_;  // What the last snapshot holds, if it was not replaced.
  std::uint64_t count_ = 0;
  std::uint64_t last_keys_ = 0;
  std::optional<std::uint64_t> last_missing_;
  bool started_ = false;
  std::size_t files_ = 0;
  SteadyTime next_listing_{};
  Lifetime lifetime_;
};

}  // namespace mayfly
