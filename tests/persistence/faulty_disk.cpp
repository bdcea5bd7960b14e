#include "tests/persistence/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <random>

#include "common/check.h"
#include "tests/persistence/support.h"

namespace mayfly {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

struct Progress {
  std::atomic<std::uint64_t> written = 0;
  std::atomic<std::uint64_t> synced = 0;
  std::atomic<int> syncs = 0;
};

// Of a small file that is overwritten in place.
struct Versions {
  std::mutex mutex;
  std::vector<std::string> since_sync;  // The first is the one that was synced.
  int syncs = 0;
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
    ++progress_->syncs;
    return IOStatus::OK();
  }

  IOStatus Truncate(std::uint64_t size, const IOOptions& options, IODebugContext* debug) override {
    progress_->written = size;
    progress_->synced = std::min(size, progress_->synced.load());
    return target()->Truncate(size, options, debug);
  }

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  std::shared_ptr<Progress> progress_;
  std::atomic<std::int64_t>& allowance_;
};

class FaultyOverwrittenFile final : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  FaultyOverwrittenFile(std::unique_ptr<FSRandomRWFile> file, Versions& versions,
                        std::atomic<std::int64_t>& allowance)
      : FSRandomRWFileOwnerWrapper{std::move(file)}, versions_{versions}, allowance_{allowance} {}

  IOStatus Write(std::uint64_t position, const rocksdb::Slice& data, const IOOptions& options,
                 IODebugContext* debug) override {
    MAYFLY_CHECK(position == 0);
    if (allowance_-- <= 0) return IOStatus::NoSpace("injected");
    const std::lock_guard lock{versions_.mutex};
    versions_.since_sync.push_back(data.ToString());
    return target()->Write(position, data, options, debug);
  }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    if (allowance_-- <= 0) return IOStatus::IOError("injected");
    const std::lock_guard lock{versions_.mutex};
    versions_.since_sync.erase(versions_.since_sync.begin(), versions_.since_sync.end() - 1);
    ++versions_.syncs;
    return IOStatus::OK();
  }

 private:
  Versions& versions_;
  std::atomic<std::int64_t>& allowance_;
};

// Names are never lost here, so there is no need to wait for the real disk.
class InstantDirectory final : public rocksdb::FSDirectory {
 public:
  explicit InstantDirectory(Progress& progress) : progress_{progress} {}

  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    ++progress_.syncs;
    return {};
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }

 private:
  Progress& progress_;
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

  IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    IOStatus opened = target()->ReopenWritableFile(path, options, file, debug);
    if (!opened.ok()) return opened;
    const std::lock_guard lock{mutex};
    if (!progress.contains(path)) {
      progress[path] = std::make_shared<Progress>();
      progress[path]->synced = progress[path]->written = std::filesystem::file_size(path);
    }
    *file = std::make_unique<FaultyFile>(std::move(*file), progress[path], allowance);
    return opened;
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    const std::lock_guard lock{mutex};
    progress.erase(to);
    if (const auto known = progress.extract(from)) progress[to] = known.mapped();
    return target()->RenameFile(from, to, options, debug);
  }

  IOStatus NewRandomRWFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* debug) override {
    IOStatus opened = target()->NewRandomRWFile(path, options, file, debug);
    if (!opened.ok()) return opened;
    const std::lock_guard lock{mutex};
    progress.erase(path);
    Versions& known = versions[path];
    if (known.since_sync.empty()) known.since_sync.push_back(read_file(path));
    *file = std::make_unique<FaultyOverwrittenFile>(std::move(*file), known, allowance);
    return opened;
  }

  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    const std::lock_guard lock{mutex};
    *directory =
        std::make_unique<InstantDirectory>(folders[std::filesystem::weakly_canonical(path)]);
    return IOStatus::OK();
  }

  std::atomic<std::int64_t> allowance = INT64_MAX;
  std::atomic<std::int64_t> endless = INT64_MAX;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Progress>> progress;
  std::map<std::string, Versions> versions;
  std::map<std::string, Progress> folders;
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
  for (const auto& [path, versions] : files_->versions) write_file(path, versions.since_sync[0]);
  files_->progress.clear();
  files_->versions.clear();
}

void FaultyDisk::scramble_unsynced(std::uint64_t seed) {
  constexpr std::size_t kPage = 4096;
  std::mt19937_64 random{seed};
  const std::lock_guard lock{files_->mutex};
  for (const auto& [path, progress] : files_->progress) {
    if (!std::filesystem::exists(path)) continue;
    const std::string written = read_file(path);
    const std::size_t synced = progress->synced;
    if (written.size() <= synced) continue;
    const std::size_t sizes[] = {synced, synced + random() % (written.size() - synced),
                                 written.size(), written.size()};
    std::string left = written.substr(0, sizes[random() % std::size(sizes)]);
    for (std::size_t at = synced; at < left.size(); at += kPage - at % kPage) {
      const std::size_t count = std::min(kPage - at % kPage, left.size() - at);
      const std::uint64_t fate = random() % 8;
      if (fate == 0) left.replace(at, count, count, '\0');
      if (fate == 1) left.replace(at, count, written, random() % (at / kPage + 1) * kPage, count);
    }
    write_file(path, left);
  }
  for (const auto& [path, versions] : files_->versions) {
    write_file(path, versions.since_sync[random() % versions.since_sync.size()]);
  }
  files_->progress.clear();
  files_->versions.clear();
}

int FaultyDisk::syncs_of(const std::string& path) const {
  const std::lock_guard lock{files_->mutex};
  if (files_->versions.contains(path)) return files_->versions.at(path).syncs;
  if (files_->progress.contains(path)) return files_->progress.at(path)->syncs;
  return files_->folders[std::filesystem::weakly_canonical(path)].syncs;
}

}  // namespace mayfly
