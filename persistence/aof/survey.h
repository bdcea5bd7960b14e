// Reads the AOF's logs and MANIFEST before RocksDB does, and decides how much of each to believe.
#pragma once

#include <map>

#include "persistence/aof/sync_record.h"

namespace mayfly::aof {

struct Survey {
  struct Extent {
    std::uint64_t kept = 0;
    std::uint64_t size = 0;
  };

  // A Corruption, which names the file and the position, if what was synced is not all there.
  rocksdb::Status status;
  std::optional<SyncRecord> record;     // Nothing if the folder has none that is valid.
  std::map<std::string, Extent> files;  // The MANIFEST and the logs that are in use, by name.
  std::vector<std::string> warnings;    // What is not kept, for a person.
};

// Changes nothing. Beside a running server it can fail just because a file was retired meanwhile.
Survey survey_folder(rocksdb::Env& env, const std::string& folder);

// The files as the survey kept them, whatever has been appended since. Other logs seem empty.
std::shared_ptr<rocksdb::FileSystem> surveyed_files(rocksdb::Env& env, const Survey& survey);

// Cuts off what the survey did not keep, and syncs the rest: the tables that an opening makes will
// refer to it.
rocksdb::Status cut_files(rocksdb::Env& env, const std::string& folder, const Survey& survey);

}  // namespace mayfly::aof
