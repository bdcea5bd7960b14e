// Looks at what a node has stored, and chooses what it should load.
#pragma once

#include <memory>
#include <optional>

#include "common/folder.h"
#include "common/settings/persistence_settings.h"
#include "persistence/aof/lazy_journal.h"
#include "persistence/redis_aof.h"

namespace mayfly {

// At most one of `generation`, `dump` and `redis_aof` is set. With none, the node starts empty.
struct LoadPlan {
  std::optional<Generation> generation;
  std::shared_ptr<File> dump;
  bool dump_has_history = false;  // Whether the dump's header says where the stream was.
  std::optional<RedisAof> redis_aof;
};

// It waits for the disk, and removes what a crash left of a dump.
Result<LoadPlan> plan_load(const PersistenceSettings& settings, Folder& folder,
                           LazyJournal& journal);

}  // namespace mayfly
