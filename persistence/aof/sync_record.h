// The file SYNCED, which says how far RocksDB's logs and MANIFEST were synced. It is what tells
// damage, which must stop a start, from what a power cut does to unsynced pages, which must not.
//
// It is overwritten after each sync of a log, but is not itself synced then, as that would double
// the cost. So after a power cut it may claim too little. It never claims too much.
#pragma once

#include <mutex>

#include "common/result.h"
#include "persistence/aof/rocks_files.h"

namespace mayfly::aof {

inline constexpr char kSyncRecordFile[] = "SYNCED";

struct SyncRecord {
  FileNumber manifest = 0;
  std::uint64_t manifest_bytes = 0;
  FileNumber oldest_log = 0;  // Any log before this one is obsolete, and may be gone.
  FileNumber log = 0;         // The logs before this one are synced to their ends.
  std::uint64_t log_bytes = 0;

  bool operator==(const SyncRecord&) const = default;
};

// The format's name, its version (1 byte), the fields in the order above, and the XXH3-64 of all
// that. It fits in a disk's sector, so a power cut does not tear it.
std::string encode_sync_record(const SyncRecord& record);
// Nothing if it is damaged, and an error if it is of another version.
Result<std::optional<SyncRecord>> decode_sync_record(std::string_view bytes);

// A file system that keeps the record up to date as RocksDB, on any thread, syncs and deletes.
class SyncRecorder final : public rocksdb::FileSystemWrapper {
 public:
  // `logs` are those that the folder has.
  SyncRecorder(const std::shared_ptr<rocksdb::FileSystem>& base, std::string folder,
               std::set<FileNumber> logs);
  const char* Name() const override { return "SyncRecorder"; }

  // Goes on from the record that the folder has. Call it before the database is opened.
  rocksdb::IOStatus resume(const SyncRecord& found);
  // For a folder with no valid record. Call it once the database is open, since only then is it
  // known which logs are obsolete.
  rocksdb::IOStatus create();
  // Makes the record itself durable.
  rocksdb::IOStatus sync();

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;

 private:
  class WatchedFile;

  rocksdb::IOStatus log_synced(FileNumber log, std::uint64_t bytes);
  rocksdb::IOStatus manifest_synced(FileNumber manifest, std::uint64_t bytes);
  rocksdb::IOStatus write();

  std::string folder_;
  std::string path_;
  std::mutex mutex_;  // Never held during a sync, so that a flush does not delay a write.
  SyncRecord record_;
  std::set<FileNumber> live_logs_;
  std::unique_ptr<rocksdb::FSRandomRWFile> file_;  // Null until `resume` or `create`.
};

}  // namespace mayfly::aof
