// The AOF's database on RocksDB, in a folder of its own.
#pragma once

#include <memory>
#include <string>

#include "persistence/aof/journal_store.h"

namespace rocksdb {
class Env;
}

namespace mayfly {

enum class JournalAccess : std::uint8_t {
  // Creates the folder if need be, for its owner only. A second writer is refused.
  read_write,
  // For tools: the AOF as it was at the opening, even while a server writes. Nothing is touched.
  read_only,
};

// For `Journal::open`; nothing is opened until then. A test may give an `env`, which must outlive
// it.
std::shared_ptr<JournalStore> rocks_journal_store(std::string path,
                                                  JournalAccess access = JournalAccess::read_write,
                                                  rocksdb::Env* env = nullptr);

}  // namespace mayfly
