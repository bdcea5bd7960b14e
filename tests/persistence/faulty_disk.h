// A file system for RocksDB that can fill up, fail its syncs and lose power.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "persistence/aof/rocks_store.h"

namespace mayfly {

class FaultyDisk {
 public:
  FaultyDisk();
  ~FaultyDisk();

  rocksdb::Env* env() { return env_.get(); }

  // After this many more appends and syncs, all fail; the first append to fail is half done.
  void fail_after(std::int64_t operations);
  void heal() { fail_after(INT64_MAX); }

  // Cuts each file back to its last sync, plus a `spared` share of the rest. Close the database
  // first, with the disk failing.
  void lose_unsynced(double spared);
  // Like that, but as if the unsynced pages had been written in any order, and only some of them:
  // a file has any length since its last sync, and each such page may be zeros or another's bytes.
  void scramble_unsynced(std::uint64_t seed);

  // How often a file or a folder of this path was synced.
  int syncs_of(const std::string& path) const;

 private:
  class Files;
  std::shared_ptr<Files> files_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace mayfly
