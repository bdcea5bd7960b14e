// The names of the files in the AOF's folder, and a way to come between RocksDB and them.
#pragma once

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly::aof {

// RocksDB numbers its files from one counter, so a higher number is a later file.
using FileNumber = std::uint64_t;
enum class FileKind : std::uint8_t {
  log,
  kept_log,  // One that RocksDB has finished with, but that holds values (logged_values.h).
  table,
  manifest,
};

inline constexpr char kCurrentFile[] = "CURRENT";  // It names the MANIFEST that is in use.

std::string file_name(FileKind kind, FileNumber number);
// Nothing if the name, which may be a whole path, is of another kind.
std::optional<FileNumber> file_number(FileKind kind, std::string_view name);
std::set<FileNumber> file_numbers(FileKind kind, const std::vector<std::string>& names);

// Sorted. Empty if the folder cannot be read.
std::vector<std::string> list_files(rocksdb::Env& env, const std::string& folder);
rocksdb::IOStatus sync_folder(rocksdb::FileSystem& files, const std::string& folder);

// Like `base`, but with other files.
std::unique_ptr<rocksdb::Env> env_with(rocksdb::Env& base,
                                       const std::shared_ptr<rocksdb::FileSystem>& files);

// The lock that RocksDB holds on a folder while it has it open for writing.
class WriterLock {
 public:
  WriterLock(rocksdb::Env& env, const std::string& folder)
      : env_{env}, status_{env.LockFile(folder + "/LOCK", &lock_)} {}
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock() {
    if (status_.ok()) env_.UnlockFile(lock_).PermitUncheckedError();
  }

  const rocksdb::Status& status() const { return status_; }

 private:
  rocksdb::Env& env_;
  rocksdb::FileLock* lock_ = nullptr;
  rocksdb::Status status_;
};

// An empty column family with which a folder says that its logs hold values. mayfly 0.1 would
// delete those logs, but refuses a folder with a family that it does not know.
inline constexpr char kLoggedValuesMarker[] = "logged-values-1";

// The column family that holds a JournalStore's family, and the reverse.
std::string family_name(std::uint64_t family);
std::optional<std::uint64_t> family_named(std::string_view name);

}  // namespace mayfly::aof
