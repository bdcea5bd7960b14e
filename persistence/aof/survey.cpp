#include "persistence/aof/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "persistence/aof/log_file.h"

namespace mayfly::aof {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using RocksStatus = rocksdb::Status;

RocksStatus missing(const std::string& name) {
  return RocksStatus::Corruption(fmt::format("its {} file is missing", name));
}

class Surveyor {
 public:
  Surveyor(rocksdb::Env& env, const std::string& folder) : env_{env}, folder_{folder} {}

  // The record is read first, so that beside a running server it claims no more than is then found.
  Survey run() && {
    RocksStatus status = read_record();
    if (status.ok()) status = check_manifest();
    if (status.ok()) status = check_logs();
    survey_.status = status;
    return std::move(survey_);
  }

 private:
  RocksStatus read(const std::string& name, std::string& bytes) const {
    const std::string path = folder_ + "/" + name;
    if (env_.FileExists(path).IsNotFound()) return missing(name);
    return rocksdb::ReadFileToString(&env_, path, &bytes);
  }

  RocksStatus read_record() {
    // A read can overlap a running server's write, and see a part of each version.
    constexpr int kAttempts = 3;
    std::string bytes;
    for (int attempt = 0; attempt < kAttempts && !survey_.record; ++attempt) {
      const RocksStatus status = read(kSyncRecordFile, bytes);
      if (!status.ok()) return status.IsCorruption() ? RocksStatus::OK() : status;
      const auto record = decode_sync_record(bytes);
      if (!record) return RocksStatus::NotSupported(record.error().message);
      survey_.record = *record;
    }
    return RocksStatus::OK();
  }

  RocksStatus check_manifest() {
    std::string current;
    if (RocksStatus status = read(kCurrentFile, current); !status.ok()) return status;
    const auto number = file_number(FileKind::manifest, current.substr(0, current.size() - 1));
    if (!number || !current.ends_with('\n')) {
      return RocksStatus::Corruption("its CURRENT file does not name a MANIFEST at byte 0");
    }
    // Each opening makes a new MANIFEST, so such a record is left over from an earlier run.
    if (survey_.record && survey_.record->manifest < *number) survey_.record.reset();

    const std::string name = file_name(FileKind::manifest, *number);
    std::string bytes;
    if (RocksStatus status = read(name, bytes); !status.ok()) return status;
    LogReader reader{bytes};
    while (reader.next()) continue;
    const auto& fault = reader.fault();
    std::optional<std::uint64_t> synced;
    if (survey_.record && survey_.record->manifest == *number) {
      synced = survey_.record->manifest_bytes;
    }
    if (RocksStatus status = judge(name, bytes.size(), fault, synced); !status.ok()) return status;
    // An unsynced change of the MANIFEST has not been acted on, so no write goes with it.
    survey_.files[name] = {fault ? fault->whole_bytes : bytes.size(), bytes.size()};
    return RocksStatus::OK();
  }

  // Where it is not known how far a file was synced, only a torn end is forgiven.
  static RocksStatus judge(const std::string& name, std::uint64_t size,
                           const std::optional<LogFault>& fault,
                           std::optional<std::uint64_t> synced) {
    if (!synced) {
      return !fault || fault->torn ? RocksStatus::OK()
                                   : RocksStatus::Corruption(describe(name, *fault));
    }
    if ((fault ? fault->whole_bytes : size) >= *synced) return RocksStatus::OK();
    const std::string what = fault && (size >= *synced || !fault->torn)
                                 ? describe(name, *fault)
                                 : fmt::format("{} ends at byte {}", name, size);
    return RocksStatus::Corruption(fmt::format("{}, but was synced up to byte {}", what, *synced));
  }

  RocksStatus check_logs() {
    const auto names = list_files(env_, folder_);
    std::set<FileNumber> logs = file_numbers(FileKind::log, names);
    if (const auto& record = survey_.record) {
      logs.erase(logs.begin(), logs.lower_bound(record->oldest_log));
      if (record->log >= record->oldest_log) logs.insert({record->oldest_log, record->log});
    }
    if (logs.empty() && !file_numbers(FileKind::table, names).empty()) return missing(".log");
    if (!logs.empty()) last_log_ = file_name(FileKind::log, *logs.begin());
    for (const FileNumber log : logs) {
      if (RocksStatus status = check_log(log); !status.ok()) return status;
    }

    if (!survey_.record && last_write_ != 0) {
      survey_.warnings.push_back(
          fmt::format("its {} file is missing or damaged, so a log that was cut short cannot be "
                      "told from a whole one",
                      kSyncRecordFile));
    }
    if (dropped_bytes_ > 0) {
      survey_.warnings.push_back(
          fmt::format("{}. The {} bytes from there on are dropped: they are not known to have been "
                      "synced, and a crash can leave such writes incomplete",
                      break_, dropped_bytes_));
    }
    return RocksStatus::OK();
  }

  RocksStatus check_log(FileNumber log) {
    const std::string name = file_name(FileKind::log, log);
    std::string bytes;
    if (RocksStatus status = read(name, bytes); !status.ok()) return status;
    const auto synced = synced_bytes(log, bytes.size());
    std::uint64_t kept = break_.empty() ? bytes.size() : 0;

    LogReader reader{bytes};
    while (const auto record = reader.next()) {
      const auto stamp = stamp_of(*record);
      if (!stamp) continue;
      if (break_.empty() && !reader.fault()) {
        if (follows(*stamp, name)) {
          last_write_ = stamp->number;
          last_log_ = name;
          end_of_last_write_ = reader.end_of_record();
          continue;
        }
        break_ = fmt::format("writes are missing between byte {} of {} and the next in {}",
                             end_of_last_write_, last_log_, name);
        kept = last_log_ == name ? end_of_last_write_ : 0;
        if (kept < synced.value_or(0)) return RocksStatus::Corruption(break_);
      }
      weigh(*stamp);
    }

    const auto& fault = reader.fault();
    if (RocksStatus status = judge(name, bytes.size(), fault, synced); !status.ok()) return status;
    if (fault && break_.empty()) {
      kept = fault->whole_bytes;
      if (synced) break_ = describe(name, *fault);
    }
    if (break_was_synced_) return RocksStatus::Corruption(break_ + ", which had been synced");
    // Without a record, a torn log may be an obsolete one, so those after it are kept.
    if (fault && !synced) {
      survey_.warnings.push_back(fmt::format("{}. Its last {} bytes are dropped",
                                             describe(name, *fault), bytes.size() - kept));
    } else {
      dropped_bytes_ += bytes.size() - kept;
    }
    survey_.files[name] = {kept, bytes.size()};
    return RocksStatus::OK();
  }

  std::optional<std::uint64_t> synced_bytes(FileNumber log, std::uint64_t size) const {
    if (!survey_.record) return std::nullopt;
    if (log == survey_.record->log) return survey_.record->log_bytes;
    return log < survey_.record->log ? size : 0;
  }

  // A power cut can take the end of one log, and yet spare the start of the next.
  bool follows(const WriteStamp& stamp, const std::string& log) const {
    if (!survey_.record) return true;
    // A stale page can repeat the first write after an opening, which names none before it.
    if (stamp.previous == 0) return stamp.number > last_write_;
    // Only the oldest log may go on from one that has been deleted.
    return last_write_ != 0 ? stamp.previous == last_write_ : log == last_log_;
  }

  // The record may be behind after a power cut, but a write from beyond the break knows better.
  void weigh(const WriteStamp& stamp) {
    if (lost_write_ == 0) lost_write_ = last_write_ != 0 ? last_write_ + 1 : stamp.previous;
    break_was_synced_ |= lost_write_ != 0 && stamp.synced >= lost_write_;
  }

  rocksdb::Env& env_;
  const std::string& folder_;
  Survey survey_;

  // The last write before the break, which is the first fault or gap in the logs.
  std::uint64_t last_write_ = 0;
  std::string last_log_;
  std::uint64_t end_of_last_write_ = 0;

  std::string break_;             // What and where it is. Empty until one is found.
  std::uint64_t lost_write_ = 0;  // Any write from this one on lies at the break or beyond it.
  bool break_was_synced_ = false;
  std::uint64_t dropped_bytes_ = 0;
};

class ShortenedFile final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  ShortenedFile(std::unique_ptr<FSSequentialFile> file, std::uint64_t size)
      : FSSequentialFileOwnerWrapper{std::move(file)}, left_{size} {}

  IOStatus Read(std::size_t count, const IOOptions& options, rocksdb::Slice* result, char* scratch,
                IODebugContext* debug) override {
    IOStatus status =
        target()->Read(std::min<std::uint64_t>(count, left_), options, result, scratch, debug);
    if (status.ok()) left_ -= result->size();
    return status;
  }

 private:
  std::uint64_t left_;
};

class SurveyedFiles final : public rocksdb::FileSystemWrapper {
 public:
  SurveyedFiles(rocksdb::Env& env, const Survey& survey)
      : FileSystemWrapper{env.GetFileSystem()}, files_{survey.files} {}
  const char* Name() const override { return "SurveyedFiles"; }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus opened = target()->NewSequentialFile(path, options, file, debug);
    const bool surveyed = file_number(FileKind::log, path) || file_number(FileKind::manifest, path);
    if (opened.ok() && surveyed) {
      const auto found = files_.find(path.substr(path.rfind('/') + 1));
      const std::uint64_t size = found != files_.end() ? found->second.kept : 0;
      *file = std::make_unique<ShortenedFile>(std::move(*file), size);
    }
    return opened;
  }

 private:
  std::map<std::string, Survey::Extent> files_;
};

}  // namespace

Survey survey_folder(rocksdb::Env& env, const std::string& folder) {
  return Surveyor{env, folder}.run();
}

std::shared_ptr<rocksdb::FileSystem> surveyed_files(rocksdb::Env& env, const Survey& survey) {
  return std::make_shared<SurveyedFiles>(env, survey);
}

// The latest go first, so that a crash meanwhile leaves the break where it can be found again.
rocksdb::Status cut_files(rocksdb::Env& env, const std::string& folder, const Survey& survey) {
  for (auto entry = survey.files.rbegin(); entry != survey.files.rend(); ++entry) {
    const auto& [name, extent] = *entry;
    if (extent.size == 0) continue;
    std::unique_ptr<rocksdb::WritableFile> file;
    RocksStatus status = env.ReopenWritableFile(folder + "/" + name, &file, {});
    if (status.ok() && extent.kept < extent.size) status = file->Truncate(extent.kept);
    if (status.ok()) status = file->Sync();
    if (!status.ok()) return status;
  }
  return RocksStatus::OK();
}

}  // namespace mayfly::aof
