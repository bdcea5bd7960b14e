// What the classes that write the AOF all work with.
#pragma once

#include "common/clock.h"
#include "common/settings/persistence_settings.h"
#include "persistence/aof/journal.h"
#include "persistence/disk.h"
#include "replication/replication_log.h"

namespace mayfly {

class Keyspace;

struct AofContext {
  const PersistenceSettings& settings;
  const Clock& clock;
  ReplicationLog& repl_log;
  Disk disk;
  const Keyspace& keyspace;

  AofHistory history() const { return {settings.aof_history, settings.aof_flush_history}; }
};

}  // namespace mayfly
