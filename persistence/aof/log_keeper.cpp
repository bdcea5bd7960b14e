#include "persistence/aof/log_keeper.h"

#include <algorithm>

namespace mayfly::aof {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class LogKeeper::MeasuredLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  MeasuredLog(std::unique_ptr<FSWritableFile> file, LogKeeper& keeper, FileNumber number)
      : FSWritableFileOwnerWrapper{std::move(file)}, keeper_{keeper}, number_{number} {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    IOStatus status = target()->Append(data, options, debug);
    if (status.ok()) keeper_.appended(number_, data.size());
    return status;
  }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
    return Append(data, options, debug);
  }

 private:
  LogKeeper& keeper_;
  FileNumber number_;
};

LogKeeper::LogKeeper(rocksdb::Env& base, std::string folder)
    : FileSystemWrapper{base.GetFileSystem()}, base_{base}, folder_{std::move(folder)} {}

LogPlace LogKeeper::end() const {
  const std::scoped_lock lock{mutex_};
  return end_;
}

void LogKeeper::note_needed(Family family, FileNumber first, FileNumber last) {
  const std::scoped_lock lock{mutex_};
  needed_.try_emplace(family, Span{.first = first}).first->second.last = last;
}

void LogKeeper::forget(Family family) {
  const std::scoped_lock lock{mutex_};
  needed_.erase(family);
}

rocksdb::Status LogKeeper::remove_unneeded() {
  for (const FileNumber log : file_numbers(FileKind::kept_log, list_files(base_, folder_))) {
    if (is_needed(log)) continue;
    const rocksdb::Status removed =
        base_.DeleteFile(folder_ + "/" + file_name(FileKind::kept_log, log));
    if (!removed.ok()) return removed;
  }
  return rocksdb::Status::OK();
}

IOStatus LogKeeper::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    IODebugContext* debug) {
  IOStatus created = target()->NewWritableFile(path, options, file, debug);
  const auto log = file_number(FileKind::log, path);
  if (!created.ok() || !log) return created;
  *file = std::make_unique<MeasuredLog>(std::move(*file), *this, *log);
  const std::scoped_lock lock{mutex_};
  end_ = {*log, 0};
  return created;
}

// The new name need not be synced, since a log is found under either.
IOStatus LogKeeper::DeleteFile(const std::string& path, const IOOptions& options,
                               IODebugContext* debug) {
  const auto log = file_number(FileKind::log, path);
  if (!log) return target()->DeleteFile(path, options, debug);
  return target()->RenameFile(path, folder_ + "/" + file_name(FileKind::kept_log, *log), options,
                              debug);
}

void LogKeeper::appended(FileNumber log, std::size_t bytes) {
  const std::scoped_lock lock{mutex_};
  if (log == end_.log) end_.position += bytes;
}

bool LogKeeper::is_needed(FileNumber log) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(needed_, [&](const auto& entry) {
    return entry.second.first <= log && log <= entry.second.last;
  });
}

}  // namespace mayfly::aof
