// What INFO says of keys and memory.
#pragma once

#include <cstddef>

#include "common/info.h"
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
  // How long a state has lasted, judged from readings some milliseconds apart.
  struct Spell {
    void note(bool holds, SteadyTime::duration since_last);

    SteadyTime::duration current{};
    SteadyTime::duration total{};
  };

  void report_memory(Info& info);
  void report_snapshot(Info::Writer persistence) const;

  Keyspace& keyspace_;
  const Watches& watches_;
  const ReplicationLog& repl_log_;
  const SnapshotQueue& snapshots_;
  SteadyTime last_reading_{};
  Spell over_limit_;
  Spell defragmenting_;
  std::size_t peak_memory_ = 0;
};

}  // namespace mayfly
