#include "ctl/backup/backup_folder.h"

#include <climits>
#include <filesystem>

namespace mayfly::ctl {
namespace {

namespace fs = std::filesystem;

// The name of a snapshot until its keys have been counted. The dot keeps it out of `ls` and `*`.
constexpr char kIncoming[] = ".mayfly-incoming";

}  // namespace

Result<BackupFolder> BackupFolder::open(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    return Error{fmt::format("cannot make {}: {}", shown(path, PATH_MAX), error.message())};
  }
  auto folder = LocalFolder::at(path, FolderAccess::shared);
  if (!folder) return folder.error();
  if (const Status claimed = (*folder)->claim(kIncoming); !claimed) {
    if (!claimed.error().message.ends_with("in use by another server")) return claimed.error();
    return Error{fmt::format("another backup is writing to {}", shown(path, PATH_MAX))};
  }
  const auto names = (*folder)->list();
  if (!names) return names.error();

  BackupFolder opened{std::move(*folder)};
  for (const std::string& name : *names) {
    if (name.starts_with(kIncoming)) {
      if (const Status removed = opened.folder_->remove(name); !removed) return removed.error();
    } else if (auto backup = DatedBackup::named(name)) {
      backup->bytes = fs::file_size(opened.path_of(*backup), error);
      if (!error) opened.earlier_.push_back(*backup);
    }
  }
  return opened;
}

std::string BackupFolder::path_of(const DatedBackup& backup) const {
  return fs::path{folder_->path()} / backup.name();
}

Pulled BackupFolder::add(const Target& node, DatedBackup& added) {
  const UnixTime asked_at = SystemClock{}.now();
  Pulled pulled = pull_snapshot(node, fs::path{folder_->path()} / kIncoming, Compression::zstd);
  if (!pulled.reading.outcome.ok()) return pulled;
  added = {.time = asked_at, .empty = pulled.keys == 0, .bytes = pulled.bytes};
  // A clock that was set back, or stands still, must not make one backup replace another.
  while (folder_->exists(added.name()) && added.time < asked_at + 1s) added.time += 1ms;
  if (const Status named = folder_->rename(kIncoming, added.name()); !named) {
    return {{named.error()}};
  }
  return pulled;
}

}  // namespace mayfly::ctl
