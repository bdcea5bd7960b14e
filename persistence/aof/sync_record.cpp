#include "persistence/aof/sync_record.h"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "common/hash.h"
#include "persistence/rdb/input.h"

namespace mayfly::aof {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::string_view kFormat = "mayfly-aof-synced";
constexpr std::uint8_t kVersion = 1;

std::string with_checksum(std::string bytes) {
  const std::uint64_t checksum = hash_bytes(bytes, 0);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  return bytes;
}

}  // namespace

std::string encode_sync_record(const SyncRecord& record) {
  const std::string_view fields{reinterpret_cast<const char*>(&record), sizeof record};
  return with_checksum(fmt::format("{}{}{}", kFormat, static_cast<char>(kVersion), fields));
}

Result<std::optional<SyncRecord>> decode_sync_record(std::string_view bytes) {
  const std::string_view content = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  rdb::Input input{content};
  if (with_checksum(std::string{content}) != bytes || input.take(kFormat.size()) != kFormat) {
    return std::optional<SyncRecord>{};
  }
  if (const std::uint8_t version = input.byte(); version != kVersion) {
    return Error{fmt::format("{} has version {}, and this mayfly reads only version {}",
                             kSyncRecordFile, version, kVersion)};
  }
  const auto record = input.fixed<SyncRecord>();
  return input.ok() ? std::optional{record} : std::nullopt;
}

class SyncRecorder::WatchedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  WatchedFile(std::unique_ptr<FSWritableFile> file, SyncRecorder& recorder, FileKind kind,
              FileNumber number, std::unique_ptr<rocksdb::FSDirectory> folder = nullptr)
      : FSWritableFileOwnerWrapper{std::move(file)},
        recorder_{recorder},
        kind_{kind},
        number_{number},
        folder_{std::move(folder)} {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    IOStatus appended = target()->Append(data, options, debug);
    if (appended.ok()) written_ += data.size();
    return appended;
  }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::uint64_t bytes = written_;
    IOStatus status = target()->Sync(options, debug);
    if (!status.ok() || bytes == 0) return status;
    if (kind_ == FileKind::manifest) return recorder_.manifest_synced(number_, bytes);
    // The record must not name a log whose name a power cut could still take.
    if (!name_synced_) status = folder_->Fsync(options, debug);
    name_synced_ = status.ok();
    return status.ok() ? recorder_.log_synced(number_, bytes) : status;
  }

 private:
  SyncRecorder& recorder_;
  FileKind kind_;
  FileNumber number_;
  std::unique_ptr<rocksdb::FSDirectory> folder_;  // Only a log has it.
  std::atomic<std::uint64_t> written_ = 0;
  std::atomic<bool> name_synced_ = false;
};

SyncRecorder::SyncRecorder(const std::shared_ptr<rocksdb::FileSystem>& base, std::string folder,
                           std::set<FileNumber> logs)
    : FileSystemWrapper{base},
      folder_{std::move(folder)},
      path_{folder_ + "/" + kSyncRecordFile},
      live_logs_{std::move(logs)} {}

IOStatus SyncRecorder::resume(const SyncRecord& found) {
  record_ = found;
  live_logs_.erase(live_logs_.begin(), live_logs_.lower_bound(found.oldest_log));
  return target()->NewRandomRWFile(path_, {}, &file_, nullptr);
}

IOStatus SyncRecorder::create() {
  {
    const std::scoped_lock lock{mutex_};
    IOStatus status = rocksdb::WriteStringToFile(target(), "", path_);
    if (status.ok()) status = target()->NewRandomRWFile(path_, {}, &file_, nullptr);
    if (status.ok()) status = write();
    if (!status.ok()) return status;
  }
  return sync();
}

IOStatus SyncRecorder::sync() {
  std::unique_lock lock{mutex_};
  rocksdb::FSRandomRWFile* file = file_.get();
  lock.unlock();
  return file != nullptr ? file->Sync({}, nullptr) : IOStatus::OK();
}

IOStatus SyncRecorder::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                       std::unique_ptr<rocksdb::FSWritableFile>* file,
                                       IODebugContext* debug) {
  IOStatus created = target()->NewWritableFile(path, options, file, debug);
  if (!created.ok()) return created;
  if (const auto log = file_number(FileKind::log, path)) {
    // It is opened now, since the process may have run out of descriptors by the first sync.
    std::unique_ptr<rocksdb::FSDirectory> folder;
    created = target()->NewDirectory(folder_, {}, &folder, debug);
    if (!created.ok()) return created;
    *file = std::make_unique<WatchedFile>(std::move(*file), *this, FileKind::log, *log,
                                          std::move(folder));
    const std::scoped_lock lock{mutex_};
    live_logs_.insert(*log);
  } else if (const auto manifest = file_number(FileKind::manifest, path)) {
    *file = std::make_unique<WatchedFile>(std::move(*file), *this, FileKind::manifest, *manifest);
  }
  return created;
}

// The record gives up a log, durably, before the log goes. RocksDB deletes logs in no fixed order,
// but only once all earlier ones are obsolete too.
IOStatus SyncRecorder::DeleteFile(const std::string& path, const IOOptions& options,
                                  IODebugContext* debug) {
  IOStatus status;
  if (const auto log = file_number(FileKind::log, path)) {
    std::unique_lock lock{mutex_};
    live_logs_.erase(live_logs_.begin(), live_logs_.upper_bound(*log));
    record_.oldest_log = std::max(record_.oldest_log, *log + 1);
    status = write();
    lock.unlock();
    if (status.ok()) status = sync();
  }
  return status.ok() ? target()->DeleteFile(path, options, debug) : status;
}

IOStatus SyncRecorder::log_synced(FileNumber log, std::uint64_t bytes) {
  const std::scoped_lock lock{mutex_};
  if (std::pair{log, bytes} <= std::pair{record_.log, record_.log_bytes}) return IOStatus::OK();
  record_.log = log;
  record_.log_bytes = bytes;
  return write();
}

// This is rare enough to sync the record too. It matters more than for a log, since RocksDB
// deletes any table that the MANIFEST does not list.
IOStatus SyncRecorder::manifest_synced(FileNumber manifest, std::uint64_t bytes) {
  std::unique_lock lock{mutex_};
  record_.manifest = manifest;
  record_.manifest_bytes = bytes;
  const IOStatus written = write();
  lock.unlock();
  return written.ok() ? sync() : written;
}

IOStatus SyncRecorder::write() {
  if (!live_logs_.empty()) record_.oldest_log = *live_logs_.begin();
  return file_ ? file_->Write(0, encode_sync_record(record_), {}, nullptr) : IOStatus::OK();
}

}  // namespace mayfly::aof
