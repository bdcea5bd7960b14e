#include "persistence/aof/salvage_store.h"

#include <fmt/core.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "persistence/aof/format.h"
#include "persistence/aof/log_file.h"
#include "persistence/aof/logged_values.h"

namespace mayfly {
namespace {

using namespace aof;
using Entry = JournalStore::Entry;
using Entries = std::map<std::string, std::string, std::less<>>;

// A key is written twice only when a chunk is retried. The chunk may have grown by then, so here
// and in the cursor the longer value is the later one.
std::uint64_t length_of(std::string_view key, std::string_view value) {
  const auto reference = is_reference_key(key) ? decode_reference(value) : std::nullopt;
  return reference ? reference->size : value.size();
}

void keep_longer(Entries& entries, std::string_view key, std::string_view value) {
  std::string& kept = entries[std::string{key}];
  if (length_of(key, value) >= length_of(key, kept)) kept = value;
}

struct FamilyFiles {
  std::vector<std::unique_ptr<rocksdb::SstFileReader>> tables;
  Entries logged;
};

// Merges a family's tables and logged entries. A table ends at its first damaged block.
class MergingCursor final : public JournalStore::Cursor {
 public:
  MergingCursor(const FamilyFiles& family, std::string_view key)
      : logged_{family.logged.lower_bound(key)}, logged_end_{family.logged.end()} {
    for (const auto& table : family.tables) {
      std::unique_ptr<rocksdb::Iterator> iterator{table->NewIterator({})};
      iterator->Seek(key);
      enqueue(std::move(iterator));
    }
  }

  Result<std::optional<Entry>> next() override {
    const bool has_logged = logged_ != logged_end_;
    if (!has_logged && tables_.empty()) return std::optional<Entry>{};
    if (has_logged && (tables_.empty() || logged_->first <= tables_.begin()->first)) {
      std::tie(key_, value_) = *logged_++;
    } else {
      key_ = tables_.begin()->first;
      value_.clear();
    }
    while (!tables_.empty() && tables_.begin()->first == key_) {
      auto table = std::move(tables_.extract(tables_.begin()).mapped());
      const std::string_view value = table->value().ToStringView();
      if (length_of(key_, value) > length_of(key_, value_)) value_ = value;
      table->Next();
      enqueue(std::move(table));
    }
    return std::optional{Entry{key_, value_}};
  }

 private:
  void enqueue(std::unique_ptr<rocksdb::Iterator> table) {
    if (!table->Valid()) return;
    std::string key = table->key().ToString();
    tables_.emplace(std::move(key), std::move(table));
  }

  std::multimap<std::string, std::unique_ptr<rocksdb::Iterator>> tables_;  // By their next keys.
  Entries::const_iterator logged_;
  Entries::const_iterator logged_end_;
  std::string key_;
  std::string value_;
};

// Puts values in the place of references to them.
class ResolvingCursor final : public JournalStore::Cursor {
 public:
  enum class Damaged : std::uint8_t {
    is_error,
    is_zeros,  // For finding how far the stream went, which the reference alone tells.
  };

  ResolvingCursor(const FamilyFiles& family, std::string_view key, LoggedValues& logs,
                  Damaged damaged)
      : entries_{family, key}, logs_{logs}, damaged_{damaged} {}

  Result<std::optional<Entry>> next() override {
    auto entry = entries_.next();
    if (!entry || !*entry || !is_reference_key((*entry)->key)) return entry;
    if (const rocksdb::Status read = logs_.read((*entry)->value, value_); !read.ok()) {
      const auto reference = decode_reference((*entry)->value);
      if (!reference || damaged_ == Damaged::is_error) return Error{read.ToString()};
      value_.assign(reference->head).append(reference->size, '\0');
    }
    return std::optional{Entry{plain_key((*entry)->key), value_}};
  }

 private:
  MergingCursor entries_;
  LoggedValues& logs_;
  Damaged damaged_;
  std::string value_;
};

class SalvageStore final : public JournalStore, private rocksdb::WriteBatch::Handler {
 public:
  explicit SalvageStore(std::string path) : path_{std::move(path)} {}

  // The tables come first, because only they say which family a column family's id stands for.
  Result<std::vector<Family>> open() override {
    const auto names = list_files(env_, path_);
    for (const FileNumber table : file_numbers(FileKind::table, names)) {
      if (Status read = read_table(table); !read) return read.error();
    }
    for (const FileNumber log : file_numbers(FileKind::log, names)) {
      if (Status read = read_log(log); !read) return read.error();
    }
    if (const rocksdb::Status held = logs_.hold_open(); !held.ok()) return Error{held.ToString()};
    if (Status chosen = choose_manifest(); !chosen) return chosen.error();
    std::vector<Family> families;
    for (const auto& [family, files] : families_) families.push_back(family);
    return families;
  }

  bool read_only() const override { return true; }
  Status create(Family /*family*/) override { return refusal(); }
  Status drop(Family /*family*/) override { return refusal(); }
  void discard(Family /*family*/) override {}
  Status write(std::span<const Change> /*changes*/, Survives /*survives*/) override {
    return refusal();
  }
  Status sync() override { return refusal(); }
  Status flush(Family /*family*/) override { return refusal(); }

  std::unique_ptr<Cursor> scan(Family family, std::string_view key) override {
    return std::make_unique<ResolvingCursor>(families_[family], key, logs_,
                                             ResolvingCursor::Damaged::is_error);
  }

  std::unique_ptr<Cursor> last(Family family) override {
    const FamilyFiles& files = families_[family];
    std::string key = files.logged.empty() ? "" : files.logged.rbegin()->first;
    for (const auto& table : files.tables) {
      const std::unique_ptr<rocksdb::Iterator> iterator{table->NewIterator({})};
      iterator->SeekToLast();
      // With its last block damaged, a table's last entry can only be found from the front.
      const bool damaged = !iterator->Valid();
      if (damaged) iterator->SeekToFirst();
      for (; iterator->Valid(); iterator->Next()) key = std::max(key, iterator->key().ToString());
    }
    return std::make_unique<ResolvingCursor>(files, key, logs_, ResolvingCursor::Damaged::is_zeros);
  }

 private:
  static Error refusal() { return Error{"the AOF is open for reading only"}; }

  // A file that may be whole, but cannot be opened now, must not be taken for a lost one.
  Status read_table(FileNumber number) {
    auto table = std::make_unique<rocksdb::SstFileReader>(rocksdb::Options{});
    const rocksdb::Status opened = table->Open(path_ + "/" + file_name(FileKind::table, number));
    if (opened.IsIOError()) return Error{opened.ToString()};
    const auto properties = opened.ok() ? table->GetTableProperties() : nullptr;
    const auto family = properties ? family_named(properties->column_family_name) : std::nullopt;
    if (!family) return {};
    if (*family != kManifestFamily) {
      family_of_[properties->column_family_id] = *family;
      families_[*family].tables.push_back(std::move(table));
      return {};
    }
    const std::unique_ptr<rocksdb::Iterator> iterator{table->NewIterator({})};
    iterator->SeekToFirst();
    if (iterator->Valid()) manifests_.push_back(iterator->value().ToString());
    return {};
  }

  Status read_log(FileNumber number) {
    std::string bytes;
    const std::string file = path_ + "/" + file_name(FileKind::log, number);
    const rocksdb::Status read = rocksdb::ReadFileToString(&env_, file, &bytes);
    if (!read.ok()) return Error{read.ToString()};
    LogReader reader{bytes};
    while (const auto record = reader.next()) {
      rocksdb::WriteBatch{std::string{*record}}.Iterate(this).PermitUncheckedError();
    }
    return {};
  }

  rocksdb::Status PutCF(std::uint32_t id, const rocksdb::Slice& key,
                        const rocksdb::Slice& value) override {
    if (id == 0) manifests_.push_back(value.ToString());
    if (const auto family = family_of_.find(id); family != family_of_.end()) {
      keep_longer(families_[family->second].logged, key.ToStringView(), value.ToStringView());
    }
    return rocksdb::Status::OK();
  }

  // Only a chunk whose write failed is ever erased. It is part of the stream all the same.
  rocksdb::Status DeleteCF(std::uint32_t /*id*/, const rocksdb::Slice& /*key*/) override {
    return rocksdb::Status::OK();
  }

  // The files do not say which version of the manifest is the latest, but its content does.
  Status choose_manifest() {
    std::optional<std::tuple<GenerationId, Offset, Term>> latest;
    for (const std::string& manifest : manifests_) {
      const auto generations = decode_manifest(manifest);
      if (!generations) return generations.error();
      if (generations->empty() || !families_.contains(generations->back().id)) continue;
      const Generation& current = generations->back();
      const std::tuple progress{current.id, current.end.offset, current.end.term};
      if (latest > progress) continue;
      latest = progress;
      families_[kManifestFamily].logged[std::string{kManifestKey}] = manifest;
    }
    return latest ? Status{} : Error{"no generation of the AOF can be found"};
  }

  rocksdb::Env& env_ = *rocksdb::Env::Default();
  std::string path_;
  LoggedValues logs_{env_, path_};
  std::map<Family, FamilyFiles> families_;
  std::map<std::uint64_t, Family> family_of_;  // By the column family's id.
  std::vector<std::string> manifests_;
};

}  // namespace

std::shared_ptr<JournalStore> salvage_store(std::string path) {
  return std::make_shared<SalvageStore>(std::move(path));
}

}  // namespace mayfly
