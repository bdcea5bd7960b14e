#include "persistence/aof/rocks_store.h"

#include <fmt/core.h>
#include <rocksdb/db.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <boost/algorithm/string/replace.hpp>
#include <climits>
#include <map>
#include <mutex>
#include <utility>

#include "common/check.h"
#include "common/log.h"
#include "common/text.h"
#include "persistence/aof/format.h"
#include "persistence/aof/log_file.h"
#include "persistence/aof/log_keeper.h"
#include "persistence/aof/rocks_options.h"
#include "persistence/aof/survey.h"

namespace mayfly {
namespace {

using namespace aof;
using Family = JournalStore::Family;
using Names = std::vector<std::string>;

bool contains(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// An interrupted creation leaves none of these.
bool has_aof_files(const Names& names) {
  return contains(names, kCurrentFile) || contains(names, kSyncRecordFile) ||
         !file_numbers(FileKind::log, names).empty() ||
         !file_numbers(FileKind::kept_log, names).empty() ||
         !file_numbers(FileKind::table, names).empty();
}

class RocksCursor final : public JournalStore::Cursor {
 public:
  RocksCursor(std::unique_ptr<rocksdb::Iterator> placed, std::shared_ptr<LoggedValues> logs)
      : iterator_{std::move(placed)}, logs_{std::move(logs)} {}

  Result<std::optional<JournalStore::Entry>> next() override {
    if (started_ && iterator_->Valid()) iterator_->Next();
    started_ = true;
    if (!iterator_->status().ok()) return Error{iterator_->status().ToString()};
    if (!iterator_->Valid()) return std::optional<JournalStore::Entry>{};
    const std::string_view key = iterator_->key().ToStringView();
    const std::string_view stored = iterator_->value().ToStringView();
    if (!is_reference_key(key)) return std::optional{JournalStore::Entry{key, stored}};
    const rocksdb::Status read = logs_->read(stored, value_);
    if (!read.ok()) return Error{read.ToString()};
    return std::optional{JournalStore::Entry{plain_key(key), value_}};
  }

 private:
  std::unique_ptr<rocksdb::Iterator> iterator_;
  std::shared_ptr<LoggedValues> logs_;
  std::string value_;
  bool started_ = false;
};

std::optional<Reference> reference_at(const rocksdb::Iterator& entry) {
  if (!entry.Valid() || !is_reference_key(entry.key().ToStringView())) return std::nullopt;
  return decode_reference(entry.value().ToStringView());
}

class RocksStore final : public JournalStore {
 public:
  RocksStore(std::string path, JournalAccess access, rocksdb::Env& env)
      : path_{std::move(path)}, access_{access}, disk_{env} {}
  RocksStore(const RocksStore&) = delete;
  RocksStore& operator=(const RocksStore&) = delete;

  // After an orderly end everything counts as synced, so any later change to it is damage.
  ~RocksStore() override {
    if (db_ && !read_only() && !failed_ && sync()) recorder_->sync().PermitUncheckedError();
  }

  Result<std::vector<Family>> open() override {
    const std::scoped_lock lock{families_mutex_};
    const rocksdb::Status opened = read_only() ? open_beside_writer() : open_as_writer();
    if (!opened.ok()) close();
    // A path that is not found is a missing table, unless the folder could not even be made.
    if (opened.IsCorruption() || (opened.IsPathNotFound() && has_aof_files(list_files()))) {
      return damage_error(outcome("open", opened).error().message);
    }
    if (!opened.ok()) return outcome("open", opened).error();
    failed_ = false;
    std::vector<Family> families;
    for (const auto& [family, handle] : handles_) families.push_back(family);
    return families;
  }

  bool read_only() const override { return access_ == JournalAccess::read_only; }
  Names warnings() const override { return warnings_; }

  Status create(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    if (const rocksdb::Status begun = begin_log(); !begun.ok()) return outcome("write", begun);
    rocksdb::ColumnFamilyHandle* handle = nullptr;
    const rocksdb::Status created = db_->CreateColumnFamily(options_, family_name(family), &handle);
    if (handle != nullptr) handles_[family].reset(handle);
    return outcome("write", created);
  }

  // The log holds the family's bytes until every family that shares it has been flushed.
  Status drop(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    if (!handles_.contains(family)) return gone();
    rocksdb::Status status = db_->Flush({}, handle(family));
    if (status.ok()) status = await_background_work();
    if (status.ok()) status = db_->DropColumnFamily(handle(family));
    if (status.ok()) take_handle(family);
    for (const auto& [other, other_handle] : handles_) {
      if (status.ok()) status = db_->Flush({}, other_handle.get());
    }
    if (status.ok()) status = await_background_work();
    if (!status.ok()) return outcome("write", status);
    keeper_->forget(family);
    return outcome("write", keeper_->remove_unneeded());
  }

  void discard(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    if (!handles_.contains(family) || !await_background_work().ok()) return;
    if (db_->DropColumnFamily(handle(family)).ok()) handles_.erase(family);
  }

  Status write(std::span<const Change> changes, Survives survives) override {
    rocksdb::Status status;
    const bool logged = survives != Survives::nothing;
    if (logged) {
      stamp_.previous = std::exchange(stamp_.number, db_->GetLatestSequenceNumber() + 1);
      status = batch_.PutLogData(encode_stamp(stamp_));
    }
    const LogPlace end = keeper_->end();
    for (const Change& change : changes) {
      if (status.ok()) status = add_to_batch(change, end);
    }
    const auto bulk = std::ranges::find_if(changes, &Change::bulk);
    if (status.ok() && bulk != changes.end()) {
      MAYFLY_CHECK(logged);
      status = batch_.PutLogData(bulk->body);
    }
    rocksdb::WriteOptions options;
    options.disableWAL = !logged;
    options.sync = survives == Survives::power_cut;
    // Until the write returns, it is not known which log it goes to.
    note_logs_needed(changes, end.log, LogKeeper::kAnyLaterLog);
    if (status.ok()) status = db_->Write(options, &batch_);
    note_logs_needed(changes, end.log, keeper_->end().log);
    if (status.ok() && options.sync) stamp_.synced = stamp_.number;

    if (batch_.GetDataSize() > kKeptBatchSize) {
      const rocksdb::WriteBatch freed{std::move(batch_)};
    }
    batch_.Clear();
    return outcome("write", status);
  }

  Status sync() override {
    const rocksdb::Status synced = db_->SyncWAL();
    if (synced.ok()) stamp_.synced = stamp_.number;
    return outcome("sync", synced);
  }

  Status flush(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    if (!handles_.contains(family)) return gone();
    const rocksdb::Status flushed = db_->Flush({}, handle(family));
    return outcome("write", flushed.ok() ? await_background_work() : flushed);
  }

  std::unique_ptr<Cursor> scan(Family family, std::string_view key) override {
    std::unique_ptr<rocksdb::Iterator> iterator{db_->NewIterator({}, handle(family))};
    iterator->Seek(key);
    return std::make_unique<RocksCursor>(std::move(iterator), logs());
  }

  std::unique_ptr<Cursor> last(Family family) override {
    std::unique_ptr<rocksdb::Iterator> iterator{db_->NewIterator({}, handle(family))};
    iterator->SeekToLast();
    return std::make_unique<RocksCursor>(std::move(iterator), logs());
  }

 private:
  static constexpr std::size_t kKeptBatchSize = std::size_t{8} << 20;
  static constexpr int kReaderAttempts = 30;

  rocksdb::Status open_as_writer() {
    close();
    ::mkdir(path_.c_str(), 0700);  // If this fails, so does the locking, which says why.
    const bool exists = has_aof_files(list_files());
    Survey survey;
    {
      const WriterLock lock{disk_, path_};
      rocksdb::Status status = lock.status();
      // A new folder's own name must be durable before any write in it is acknowledged.
      if (status.ok() && !exists) status = sync_folder(*disk_.GetFileSystem(), path_ + "/..");
      if (status.ok() && exists) status = check_and_cut(survey);
      if (!status.ok()) return status;
    }

    keeper_ = std::make_shared<LogKeeper>(disk_, path_);
    recorder_ =
        std::make_shared<SyncRecorder>(keeper_, path_, file_numbers(FileKind::log, list_files()));
    use_files(recorder_);
    stamp_ = {};
    rocksdb::Status status;
    if (survey.record) status = recorder_->resume(*survey.record);
    if (status.ok()) {
      status = exists ? open_existing(access_)
                      : open_families({rocksdb::kDefaultColumnFamilyName}, access_);
    }
    if (status.ok() && !survey.record) status = recorder_->create();
    if (!status.ok()) return status;
    tables_checked_ = true;
    for (const auto& [family, handle] : handles_) find_logs_needed(family);
    return keeper_->remove_unneeded();
  }

  // Whatever cannot be read counts as needing every log, so that a repair still finds them.
  void find_logs_needed(Family family) {
    const std::unique_ptr<rocksdb::Iterator> entry{db_->NewIterator({}, handle(family))};
    entry->SeekToLast();
    const auto last = reference_at(*entry);
    if (!last && entry->status().ok()) return;
    LogPlace end;
    if (!last || !logs()->locate(*last, end).ok()) end.log = LogKeeper::kAnyLaterLog;
    entry->Seek(stream_key(Offset{0}));
    const auto first = reference_at(*entry);
    keeper_->note_needed(family, first ? first->after.log : 0, end.log);
  }

  void note_logs_needed(std::span<const Change> changes, FileNumber first, FileNumber last) {
    for (const Change& change : changes) {
      if (change.bulk) keeper_->note_needed(change.family, first, last);
    }
  }

  // A new family must share no log with what came before it, or that could not leave the disk with
  // its own family. RocksDB begins a log when it starts to flush a family that has changed.
  rocksdb::Status begin_log() {
    rocksdb::FlushOptions in_background;
    in_background.wait = false;
    in_background.allow_write_stall = true;
    rocksdb::Status status;
    for (const auto& [family, handle] : handles_) {
      if (status.ok() && family != kManifestFamily)
        status = db_->Flush(in_background, handle.get());
    }
    return status;
  }

  // A writer's logs come and go, so each of its cursors looks for them anew.
  std::shared_ptr<LoggedValues> logs() const {
    return held_logs_ ? held_logs_ : std::make_shared<LoggedValues>(disk_, path_);
  }

  // Opening for writing turns the logs into tables and deletes files, so all checks come first.
  rocksdb::Status check_and_cut(Survey& survey) {
    survey = survey_folder(disk_, path_);
    rocksdb::Status status = survey.status;
    if (status.ok() && !tables_checked_) {
      status = open_surveyed(survey);
      if (status.ok()) status = check_tables();
      close();
    }
    if (!status.ok()) return status;
    warnings_ = survey.warnings;
    for (const std::string& warning : warnings_) {
      log::warning("The AOF in {}: {}", printable(path_, PATH_MAX), warning);
    }
    return cut_files(disk_, path_, survey);
  }

  // Reads what a start will read. Retired generations are left out, as they can be very large.
  rocksdb::Status check_tables() {
    std::string manifest;
    rocksdb::Status status = read_family(kManifestFamily);
    if (status.ok()) status = db_->Get({}, handle(kManifestFamily), kManifestKey, &manifest);
    if (!status.ok() && !status.IsNotFound()) return status;
    // What is wrong with the manifest's content is for the journal to report.
    const auto generations = decode_manifest(manifest);
    const bool has_current =
        generations && !generations->empty() && handles_.contains(generations->back().id);
    return has_current ? read_family(generations->back().id) : rocksdb::Status::OK();
  }

  rocksdb::Status read_family(Family family) {
    const std::unique_ptr<rocksdb::Iterator> entries{db_->NewIterator({}, handle(family))};
    const auto values = logs();
    std::string value;
    for (entries->SeekToFirst(); entries->Valid(); entries->Next()) {
      if (!is_reference_key(entries->key().ToStringView())) continue;
      const rocksdb::Status read = values->read(entries->value().ToStringView(), value);
      if (!read.ok()) return read;
    }
    return entries->status();
  }

  // If the server retired a log meanwhile, the reader may have missed both it and its successor.
  rocksdb::Status open_beside_writer() {
    rocksdb::Status status;
    for (int attempt = 0; attempt < kReaderAttempts; ++attempt) {
      close();
      const Names before = list_files();
      if (!has_aof_files(before)) return rocksdb::Status::NotFound("there is no AOF there");
      const Survey survey = survey_folder(disk_, path_);
      warnings_ = survey.warnings;
      status = survey.status.ok() ? open_surveyed(survey) : survey.status;
      held_logs_ = std::make_shared<LoggedValues>(disk_, path_);
      if (status.ok()) status = held_logs_->hold_open();
      const Names after = list_files();
      if (before == after) break;
      const bool logs_stayed = std::all_of(before.begin(), before.end(), [&](const auto& name) {
        const bool is_log =
            file_number(FileKind::log, name) || file_number(FileKind::kept_log, name);
        return !is_log || contains(after, name);
      });
      if (status.ok() && logs_stayed) break;
    }
    return status;
  }

  rocksdb::Status open_surveyed(const Survey& survey) {
    use_files(surveyed_files(disk_, survey));
    return open_existing(JournalAccess::read_only);
  }

  void use_files(const std::shared_ptr<rocksdb::FileSystem>& files) {
    env_ = env_with(disk_, files);
    options_ = rocks_options(access_, *env_);
  }

  rocksdb::Status open_existing(JournalAccess access) {
    Names names;
    const rocksdb::Status listed = rocksdb::DB::ListColumnFamilies(options_, path_, &names);
    return listed.ok() ? open_families(names, access) : listed;
  }

  rocksdb::Status open_families(Names names, JournalAccess access) {
    if (access == JournalAccess::read_write && !contains(names, kLoggedValuesMarker)) {
      names.emplace_back(kLoggedValuesMarker);
    }
    std::vector<rocksdb::ColumnFamilyDescriptor> families;
    for (const std::string& name : names) {
      if (!family_named(name) && name != kLoggedValuesMarker) {
        return rocksdb::Status::InvalidArgument("it is not mayfly's, or is a later version's");
      }
      const bool is_manifest = name == rocksdb::kDefaultColumnFamilyName;
      families.emplace_back(name, is_manifest ? manifest_options(options_) : options_);
    }
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    rocksdb::DB* db = nullptr;
    const rocksdb::Status opened =
        access == JournalAccess::read_only
            ? rocksdb::DB::OpenForReadOnly(options_, path_, families, &handles, &db)
            : rocksdb::DB::Open(options_, path_, families, &handles, &db);
    if (!opened.ok()) return opened;
    db_.reset(db);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto family = family_named(names[i]);
      (family ? handles_[*family] : marker_).reset(handles[i]);
    }
    return opened;
  }

  void close() {
    handles_.clear();
    marker_.reset();
    db_.reset();
  }

  Names list_files() const { return aof::list_files(disk_, path_); }

  // A flush is reported before its job has deleted the files that it made obsolete, and a family
  // that is dropped while the job runs leaves a file behind.
  rocksdb::Status await_background_work() {
    const rocksdb::Status paused = db_->PauseBackgroundWork();
    return paused.ok() ? db_->ContinueBackgroundWork() : paused;
  }

  rocksdb::Status add_to_batch(const Change& change, LogPlace end_of_logs) {
    const rocksdb::Slice key{change.key};
    if (change.erase) {
      const rocksdb::Status erased = batch_.Delete(handle(change.family), key);
      return erased.ok() ? batch_.Delete(handle(change.family), reference_key(change.key)) : erased;
    }
    if (change.bulk) {
      const Reference reference{change.head, end_of_logs, stamp_.number, change.body.size()};
      return batch_.Put(handle(change.family), reference_key(change.key),
                        encode_reference(reference));
    }
    const rocksdb::Slice value[] = {change.head, change.body};
    return batch_.Put(handle(change.family), {&key, 1}, {value, 2});
  }

  rocksdb::ColumnFamilyHandle* handle(Family family) const {
    const std::scoped_lock lock{handles_mutex_};
    return handles_.at(family).get();
  }

  // Destroying it removes the family's files, which a writer should not have to wait for.
  std::unique_ptr<rocksdb::ColumnFamilyHandle> take_handle(Family family) {
    const std::scoped_lock lock{handles_mutex_};
    return std::move(handles_.extract(family).mapped());
  }

  Status gone() { return outcome("write", rocksdb::Status::ColumnFamilyDropped()); }

  Status outcome(std::string_view action, const rocksdb::Status& status) {
    if (status.ok()) return {};
    failed_ = true;
    // RocksDB looks for a missing table under LevelDB's name too, and reports only that one.
    const std::string cause = boost::replace_all_copy(status.ToString(), ".ldb", ".sst");
    return Error{fmt::format("cannot {} the AOF in {}: {}", action, printable(path_, PATH_MAX),
                             printable(cause, PATH_MAX))};
  }

  std::string path_;
  JournalAccess access_;
  rocksdb::Env& disk_;
  std::shared_ptr<LogKeeper> keeper_;        // A writer's.
  std::shared_ptr<SyncRecorder> recorder_;   // A writer's.
  std::shared_ptr<LoggedValues> held_logs_;  // A reader's.
  std::unique_ptr<rocksdb::Env> env_;        // The disk as RocksDB sees it.
  rocksdb::Options options_;
  Names warnings_;
  bool tables_checked_ = false;       // Once is enough: a failing disk is reopened again and again.
  std::atomic<bool> failed_ = false;  // Since the last opening.
  WriteStamp stamp_;                  // That of the last logged write.
  rocksdb::WriteBatch batch_;
  std::mutex families_mutex_;  // Held throughout a flush, and any change of `db_` or `handles_`.
  mutable std::mutex handles_mutex_;  // Between a look-up and the other thread's `drop`.
  std::unique_ptr<rocksdb::DB> db_;
  std::map<Family, std::unique_ptr<rocksdb::ColumnFamilyHandle>> handles_;  // Destroyed before it.
  std::unique_ptr<rocksdb::ColumnFamilyHandle> marker_;
};

}  // namespace

std::shared_ptr<JournalStore> rocks_journal_store(std::string path, JournalAccess access,
                                                  rocksdb::Env* env) {
  return std::make_shared<RocksStore>(std::move(path), access,
                                      env != nullptr ? *env : *rocksdb::Env::Default());
}

bool holds_aof(const std::string& path) {
  return has_aof_files(aof::list_files(*rocksdb::Env::Default(), path));
}

Result<std::shared_ptr<void>> lock_aof(const std::string& path) {
  auto lock = std::make_shared<aof::WriterLock>(*rocksdb::Env::Default(), path);
  if (!lock->status().ok()) return Error{printable(lock->status().ToString(), PATH_MAX)};
  return std::shared_ptr<void>{std::move(lock)};
}

}  // namespace mayfly
