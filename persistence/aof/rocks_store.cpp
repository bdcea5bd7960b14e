#include "persistence/aof/rocks_store.h"

#include <fmt/core.h>
#include <rocksdb/db.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <map>
#include <mutex>

#include "common/numbers.h"
#include "common/text.h"
#include "persistence/aof/rocks_options.h"

namespace mayfly {
namespace {

using Family = JournalStore::Family;
using Names = std::vector<std::string>;

constexpr std::string_view kFamilyPrefix = "generation-";
constexpr std::string_view kLogSuffix = ".log";
constexpr std::string_view kTableSuffix = ".sst";

std::string name_of(Family family) { return fmt::format("{}{}", kFamilyPrefix, family); }

std::optional<Family> family_named(std::string_view name) {
  if (name == rocksdb::kDefaultColumnFamilyName) return 0;
  if (!name.starts_with(kFamilyPrefix)) return std::nullopt;
  const auto number = parse_integer(name.substr(kFamilyPrefix.size()));
  return number > 0 ? std::optional{static_cast<Family>(*number)} : std::nullopt;
}

bool any_ends_with(const Names& names, std::string_view suffix) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return name.ends_with(suffix); });
}

bool contains(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

class RocksCursor final : public JournalStore::Cursor {
 public:
  explicit RocksCursor(std::unique_ptr<rocksdb::Iterator> placed) : iterator_{std::move(placed)} {}

  Result<std::optional<JournalStore::Entry>> next() override {
    if (started_ && iterator_->Valid()) iterator_->Next();
    started_ = true;
    if (!iterator_->status().ok()) return Error{iterator_->status().ToString()};
    if (!iterator_->Valid()) return std::optional<JournalStore::Entry>{};
    return std::optional{
        JournalStore::Entry{iterator_->key().ToStringView(), iterator_->value().ToStringView()}};
  }

 private:
  std::unique_ptr<rocksdb::Iterator> iterator_;
  bool started_ = false;
};

class RocksStore final : public JournalStore {
 public:
  RocksStore(std::string path, JournalAccess access, rocksdb::Env& env)
      : path_{std::move(path)}, access_{access}, options_{aof::rocks_options(access, env)} {}

  Result<std::vector<Family>> open() override {
    const std::scoped_lock lock{families_mutex_};
    if (any_ends_with(list_files(), ".aof.manifest")) return Error{std::string{kForeignAof}};
    const rocksdb::Status opened = read_only() ? open_beside_writer() : open_as_writer();
    if (!opened.ok()) return outcome("open", opened).error();
    std::vector<Family> families;
    for (const auto& [family, handle] : handles_) families.push_back(family);
    return families;
  }

  bool read_only() const override { return access_ == JournalAccess::read_only; }

  Status create(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    rocksdb::ColumnFamilyHandle* handle = nullptr;
    const rocksdb::Status created = db_->CreateColumnFamily(options_, name_of(family), &handle);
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
    return outcome("write", status.ok() ? await_background_work() : status);
  }

  void discard(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    if (!handles_.contains(family) || !await_background_work().ok()) return;
    if (db_->DropColumnFamily(handle(family)).ok()) handles_.erase(family);
  }

  Status write(std::span<const Change> changes, Survives survives) override {
    rocksdb::Status status;
    for (const Change& change : changes) {
      if (status.ok()) status = add_to_batch(change);
    }
    rocksdb::WriteOptions options;
    options.disableWAL = survives == Survives::nothing;
    options.sync = survives == Survives::power_cut;
    if (status.ok()) status = db_->Write(options, &batch_);

    if (batch_.GetDataSize() > kKeptBatchSize) {
      const rocksdb::WriteBatch freed{std::move(batch_)};
    }
    batch_.Clear();
    return outcome("write", status);
  }

  Status sync() override { return outcome("sync", db_->SyncWAL()); }

  Status flush(Family family) override {
    const std::scoped_lock lock{families_mutex_};
    if (!handles_.contains(family)) return gone();
    const rocksdb::Status flushed = db_->Flush({}, handle(family));
    return outcome("write", flushed.ok() ? await_background_work() : flushed);
  }

  std::unique_ptr<Cursor> scan(Family family, std::string_view key) override {
    std::unique_ptr<rocksdb::Iterator> iterator{db_->NewIterator({}, handle(family))};
    iterator->Seek(key);
    return std::make_unique<RocksCursor>(std::move(iterator));
  }

  std::unique_ptr<Cursor> last(Family family) override {
    std::unique_ptr<rocksdb::Iterator> iterator{db_->NewIterator({}, handle(family))};
    iterator->SeekToLast();
    return std::make_unique<RocksCursor>(std::move(iterator));
  }

 private:
  static constexpr std::size_t kKeptBatchSize = std::size_t{1} << 20;
  static constexpr int kReaderAttempts = 30;

  rocksdb::Status open_as_writer() {
    close();
    ::mkdir(path_.c_str(), 0700);  // If this fails, so does the opening, which says why.
    const Names files = list_files();
    // RocksDB would take either of these for a database that has less in it.
    const bool has_logs = any_ends_with(files, kLogSuffix);
    const bool has_tables = any_ends_with(files, kTableSuffix);
    if (has_tables && !has_logs) return rocksdb::Status::Corruption("its .log file is missing");
    if (contains(files, "CURRENT")) return open_existing();
    if (has_logs) return rocksdb::Status::Corruption("its CURRENT file is missing");
    return open_families({rocksdb::kDefaultColumnFamilyName});
  }

  // If the server retired a log meanwhile, the reader may have missed both it and its successor.
  rocksdb::Status open_beside_writer() {
    rocksdb::Status status;
    for (int attempt = 0; attempt < kReaderAttempts; ++attempt) {
      close();
      const Names before = list_files();
      if (!contains(before, "CURRENT")) return rocksdb::Status::NotFound("there is no AOF there");
      status = open_existing();
      const Names after = list_files();
      if (before == after) break;
      const bool logs_stayed = std::all_of(before.begin(), before.end(), [&](const auto& name) {
        return !name.ends_with(kLogSuffix) || contains(after, name);
      });
      if (status.ok() && logs_stayed) break;
    }
    return status;
  }

  rocksdb::Status open_existing() {
    Names names;
    const rocksdb::Status listed = rocksdb::DB::ListColumnFamilies(options_, path_, &names);
    return listed.ok() ? open_families(names) : listed;
  }

  rocksdb::Status open_families(const Names& names) {
    std::vector<rocksdb::ColumnFamilyDescriptor> families;
    for (const std::string& name : names) {
      if (!family_named(name)) return rocksdb::Status::InvalidArgument("it is not mayfly's");
      const bool is_manifest = name == rocksdb::kDefaultColumnFamilyName;
      families.emplace_back(name, is_manifest ? aof::manifest_options(options_) : options_);
    }
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    rocksdb::DB* db = nullptr;
    // A secondary's own path is only for an information log, and this one has none.
    const rocksdb::Status opened =
        read_only() ? rocksdb::DB::OpenAsSecondary(options_, path_, path_, families, &handles, &db)
                    : rocksdb::DB::Open(options_, path_, families, &handles, &db);
    if (!opened.ok()) return opened;
    db_.reset(db);
    for (std::size_t i = 0; i < names.size(); ++i) {
      handles_[*family_named(names[i])].reset(handles[i]);
    }
    return opened;
  }

  void close() {
    handles_.clear();
    db_.reset();
  }

  // Empty if the folder cannot be read.
  Names list_files() const {
    Names names;
    options_.env->GetChildren(path_, &names).PermitUncheckedError();
    std::sort(names.begin(), names.end());
    return names;
  }

  // A flush is reported before its job has deleted the files that it made obsolete, and a family
  // that is dropped while the job runs leaves a file behind.
  rocksdb::Status await_background_work() {
    const rocksdb::Status paused = db_->PauseBackgroundWork();
    return paused.ok() ? db_->ContinueBackgroundWork() : paused;
  }

  rocksdb::Status add_to_batch(const Change& change) {
    const rocksdb::Slice key{change.key};
    if (change.erase) return batch_.Delete(handle(change.family), key);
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

  Status gone() const { return outcome("write", rocksdb::Status::ColumnFamilyDropped()); }

  Status outcome(std::string_view action, const rocksdb::Status& status) const {
    if (status.ok()) return {};
    return Error{fmt::format("cannot {} the AOF in {}: {}", action, printable(path_, PATH_MAX),
                             printable(status.ToString(), PATH_MAX))};
  }

  std::string path_;
  JournalAccess access_;
  rocksdb::Options options_;
  rocksdb::WriteBatch batch_;
  std::mutex families_mutex_;  // Held throughout a flush, and any change of `db_` or `handles_`.
  mutable std::mutex handles_mutex_;  // Between a look-up and the other thread's `drop`.
  std::unique_ptr<rocksdb::DB> db_;
  std::map<Family, std::unique_ptr<rocksdb::ColumnFamilyHandle>> handles_;  // Destroyed before it.
};

}  // namespace

std::shared_ptr<JournalStore> rocks_journal_store(std::string path, JournalAccess access,
                                                  rocksdb::Env* env) {
  return std::make_shared<RocksStore>(std::move(path), access,
                                      env != nullptr ? *env : *rocksdb::Env::Default());
}

}  // namespace mayfly
