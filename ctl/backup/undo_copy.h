// A snapshot of a node that is about to lose its keys, kept until they can no longer be needed.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "ctl/backup/pull.h"

namespace mayfly::ctl {

// The file has a name, in a private folder for temporary files, so it outlasts a tool that is
// killed.
class UndoCopy {
 public:
  static Result<std::unique_ptr<UndoCopy>> take(const Target& node);
  // Removes the file, unless it is to be kept.
  ~UndoCopy();

  const SnapshotFile& file() const { return *file_; }
  std::string shown_path() const;
  void keep() { kept_ = true; }

 private:
  explicit UndoCopy(std::filesystem::path folder) : folder_{std::move(folder)} {}

  std::string path() const { return folder_ / "old-keys.rdb"; }

  std::filesystem::path folder_;
  std::optional<SnapshotFile> file_;
  bool kept_ = false;
};

}  // namespace mayfly::ctl
