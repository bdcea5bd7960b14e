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

// For `Journal::open`; nothing is opened until then. A writer changes no file before it has checked
// the logs and the current generation. A test may give an `env`, which must outlive the store.
std::shared_ptr<JournalStore> rocks_journal_store(std::string path,
                                                  JournalAccess access = JournalAccess::read_write,
                                                  rocksdb::Env* env = nullptr);

// Whether the folder has the files of an AOF, be it whole or not.
bool holds_aof(const std::string& path);

// Keeps writers out of the folder while the result lives. An error if one is there already.
Result<std::shared_ptr<void>> lock_aof(const std::string& path);

}  // namespace mayfly
