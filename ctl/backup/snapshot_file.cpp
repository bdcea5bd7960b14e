#include "ctl/backup/snapshot_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "common/glob.h"
#include "common/text.h"
#include "ctl/cli/interrupt.h"
#include "persistence/files/local_folder.h"
#include "persistence/rdb/reader.h"

namespace mayfly::ctl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBlockSize = std::size_t{256} << 10;

struct Place {
  std::unique_ptr<Folder> folder;
  std::string name;
};

// Follows links, so that a new file replaces what a link points to, and not the link.
Result<Place> place_of(const std::string& path) {
  std::error_code error;
  fs::path resolved = fs::absolute(path, error);
  if (!error) resolved = fs::weakly_canonical(resolved, error);
  if (error) return Error{fmt::format("cannot use {}: {}", shown(path), error.message())};
  if (fs::exists(resolved, error) && !fs::is_regular_file(resolved, error)) {
    return Error{fmt::format("{} is not a regular file", shown(path))};
  }
  auto folder = LocalFolder::at(resolved.parent_path(), FolderAccess::shared);
  if (!folder) return folder.error();
  return Place{std::move(*folder), resolved.filename()};
}

}  // namespace

std::string Unsupported::text() const {
  const std::uint64_t more = count - first.size();
  return fmt::format("{}{}", fmt::join(first, ", "),
                     more == 0 ? "" : fmt::format(" and {} more", more));
}

Result<SnapshotFile> SnapshotFile::open(const std::string& path) {
  const auto place = place_of(path);
  if (!place) return place.error();
  const auto file = place->folder->open(place->name);
  if (!file) return file.error();
  return SnapshotFile{*file, shown(path)};
}

UnixTime SnapshotFile::saved_at() const {
  KeyCounter ignored;
  RdbReader reader{ignored};
  if (const auto head = file_->read(0, 4096)) static_cast<void>(reader.feed(*head));
  return reader.metadata().saved_at;
}

Reading SnapshotFile::read(RecordSink& sink, std::string_view activity,
                           std::string_view pattern) const {
  Unsupported unsupported;
  const auto note = [&](const UnsupportedRecord& record) {
    if (!glob_matches(pattern, record.key) || ++unsupported.count > Unsupported::kNamed) return;
    unsupported.first.push_back(
        fmt::format("{} {} in db {}", printable(record.type), shown(record.key), record.db));
  };
  RdbReader reader{sink, {.skip_unsupported = note}};
  std::optional<Progress> progress;
  if (!activity.empty()) progress.emplace(std::string{activity}, size());
  Status status;
  while (status && reader.position() < size()) {
    if (interrupted()) return {{Exit::interrupted, {"interrupted"}}};
    const auto block = file_->read(reader.position(), kBlockSize);
    if (!block) return {block.error()};
    if (block->empty()) break;
    status = reader.feed(*block);
    if (progress) progress->show(reader.position());
  }
  status = reader.finish();
  if (!status) return {{Exit::damaged, {fmt::format("{}: {}", name_, status.error().message)}}};
  return {Exit::ok, reader.metadata(), std::move(unsupported)};
}

Result<std::unique_ptr<NewFile>> NewFile::create(const std::string& path) {
  catch_interrupts();
  auto place = place_of(path);
  if (!place) return place.error();
  std::unique_ptr<NewFile> made{new NewFile};
  made->folder_ = std::move(place->folder);
  made->name_ = place->name;
  made->temporary_name_ = fmt::format("{}.{}.partial", place->name, getpid());
  const auto file = made->folder_->create(made->temporary_name_);
  if (!file) return file.error();
  made->file_ = *file;
  return made;
}

NewFile::~NewFile() {
  if (folder_->exists(temporary_name_)) static_cast<void>(folder_->remove(temporary_name_));
}

Status NewFile::finish() {
  const Status synced = file_->sync();
  return synced ? folder_->rename(temporary_name_, name_) : synced;
}

}  // namespace mayfly::ctl
