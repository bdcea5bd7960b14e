// What INFO says of keys and memory.
#pragma once

#include <cstddef>

#include "common/part.h"

namespace mayfly {

class Keyspace;
class ReplicationLog;
class SnapshotQueue;
class Watches;

class KeyspaceReport final : public Part {
 public:
  KeyspaceReport(Keyspace& keyspace, const Watches& watches, const ReplicationLog& repl_log,
                 const SnapshotQueue& snapshots)
      : Part{Phase::reports},
        keyspace_{keyspace},
        watches_{watches},
        repl_log_{repl_log},
        snapshots_{snapshots} {}

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;

 private:
  void report_memory(Info& info);

  Keyspace& keyspace_;
  const Watches& watches_;
  const ReplicationLog& repl_log_;
  const SnapshotQueue& snapshots_;
  SteadyTime next_reading_{};
  std::size_t peak_memory_ = 0;
};

}  // namespace mayfly
