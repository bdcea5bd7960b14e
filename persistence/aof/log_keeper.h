// Keeps the logs that RocksDB has finished with, for as long as a family refers to values in them.
#pragma once

#include <limits>
#include <map>
#include <mutex>

#include "persistence/aof/logged_values.h"

namespace mayfly::aof {

// A file system that renames a log where RocksDB would delete it. Any thread may call it.
class LogKeeper final : public rocksdb::FileSystemWrapper {
 public:
  using Family = std::uint64_t;
  // For a family whose last log is not known.
  static constexpr FileNumber kAnyLaterLog = std::numeric_limits<FileNumber>::max();

  LogKeeper(rocksdb::Env& base, std::string folder);
  const char* Name() const override { return "LogKeeper"; }

  // Where the newest log ends.
  LogPlace end() const;
  // Says that the family needs the logs up to `last`. Its first call also gives the earliest one.
  void note_needed(Family family, FileNumber first, FileNumber last);
  void forget(Family family);
  // Removes the kept logs that no family needs.
  rocksdb::Status remove_unneeded();

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;

 private:
  class MeasuredLog;
  struct Span {
    FileNumber first = 0;
    FileNumber last = 0;
  };

  void appended(FileNumber log, std::size_t bytes);
  bool is_needed(FileNumber log) const;

  rocksdb::Env& base_;
  std::string folder_;
  mutable std::mutex mutex_;
  LogPlace end_;
  std::map<Family, Span> needed_;
};

}  // namespace mayfly::aof
