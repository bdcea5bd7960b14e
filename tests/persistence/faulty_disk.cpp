#include "tests/persistence/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "common/check.h"

namespace mayfly {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

struct Progress {
  std::atomic<std::uint64_t> written = 0;
  std::atomic<std::uint64_t> synced = 0;
};

// Syncs are only recorded, which is all that `lose_unsynced` needs.
class FaultyFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  FaultyFile(std::unique_ptr<FSWritableFile> file, std::shared_ptr<Progress> progress,
             std::atomic<std::int64_t>& allowance)
      : FSWritableFileOwnerWrapper{std::move(file)},
        progress_{std::move(progress)},
        allowance_{allowance} {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    const std::int64_t left = allowance_--;
    if (left < 0) return IOStatus::NoSpace("injected");
    const std::size_t size = left > 0 ? data.size() : data.size() / 2;
    MAYFLY_CHECK(target()->Append({data.data(), size}, options, debug).ok());
    progress_->written += size;
    return left > 0 ? IOStatus::OK() : IOStatus::NoSpace("injected");
  }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    if (allowance_-- <= 0) return IOStatus::IOError("injected");
    progress_->synced = progress_->written.load();
    return IOStatus::OK();
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  std::shared_ptr<Progress> progress_;
  std::atomic<std::int64_t>& allowance_;
};

// Names are never lost here, so there is no need to wait for the real disk.
class InstantDirectory final : public rocksdb::FSDirectory {
 public:
  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
};

// RocksDB pauses for a second after each failed flush.
class SleeplessEnv final : public rocksdb::EnvWrapper {
 public:
  explicit SleeplessEnv(const std::shared_ptr<rocksdb::FileSystem>& files)
      : EnvWrapper{rocksdb::NewCompositeEnv(files)} {
    file_system_ = files;
  }
  void SleepForMicroseconds(int /*microseconds*/) override {}
};

}  // namespace

class FaultyDisk::Files final : public rocksdb::FileSystemWrapper {
 public:
  Files() : FileSystemWrapper{FileSystem::Default()} {}
  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus created = target()->NewWritableFile(path, options, file, debug);
    if (!created.ok()) return created;
    // RocksDB writes its settings out a line at a time, and never reads them.
    const bool spared = path.find("/OPTIONS-") != std::string::npos;
    const std::lock_guard lock{mutex};
    progress[path] = std::make_shared<Progress>();
    *file = std::make_unique<FaultyFile>(std::move(*file), progress[path],
                                         spared ? endless : allowance);
    return created;
  }

  IOStatus NewDirectory(const std::string& /*path*/, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<InstantDirectory>();
    return IOStatus::OK();
  }

  std::atomic<std::int64_t> allowance = INT64_MAX;
  std::atomic<std::int64_t> endless = INT64_MAX;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Progress>> progress;
};

FaultyDisk::FaultyDisk()
    : files_{std::make_shared<Files>()}, env_{std::make_unique<SleeplessEnv>(files_)} {}

FaultyDisk::~FaultyDisk() = default;

void FaultyDisk::fail_after(std::int64_t operations) { files_->allowance = operations; }

void FaultyDisk::lose_unsynced(double spared) {
  const std::lock_guard lock{files_->mutex};
  for (const auto& [path, progress] : files_->progress) {
    const auto unsynced = static_cast<double>(progress->written - progress->synced);
    const auto size = progress->synced + static_cast<std::uint64_t>(unsynced * spared);
    MAYFLY_CHECK(::truncate(path.c_str(), static_cast<off_t>(size)) == 0 || errno == ENOENT);
  }
  files_->progress.clear();
}

}  // namespace mayfly
