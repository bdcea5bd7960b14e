#include "ctl/backup/undo_copy.h"

#include <cerrno>
#include <climits>
#include <cstdlib>

namespace mayfly::ctl {

namespace fs = std::filesystem;

Result<std::unique_ptr<UndoCopy>> UndoCopy::take(const Target& node) {
  std::error_code error;
  std::string folder = fs::temp_directory_path(error) / "mayflyctl-XXXXXX";
  if (!error && ::mkdtemp(folder.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) return Error{"cannot make a folder in TMPDIR: " + error.message()};

  std::unique_ptr<UndoCopy> copy{new UndoCopy{folder}};
  const Outcome pulled = pull_snapshot(node, copy->path()).reading.outcome;
  if (!pulled.ok()) return Error{pulled.message};
  auto file = SnapshotFile::open(copy->path());
  if (!file) return file.error();
  copy->file_ = std::move(*file);
  return copy;
}

UndoCopy::~UndoCopy() {
  std::error_code ignored;
  if (!kept_) fs::remove_all(folder_, ignored);
}

std::string UndoCopy::shown_path() const { return shown(path(), PATH_MAX); }

}  // namespace mayfly::ctl
