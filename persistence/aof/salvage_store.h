// Whatever can still be read of a damaged AOF.
#pragma once

#include <memory>
#include <string>

#include "persistence/aof/journal_store.h"

namespace mayfly {

// For `Journal::open` with `Gaps::tolerated`. It reads each table and log by itself, so it needs
// none of RocksDB's own bookkeeping to be whole. What is damaged is simply absent, and the
// journal's readers find the gap. Nothing is touched.
std::shared_ptr<JournalStore> salvage_store(std::string path);

}  // namespace mayfly
