#include "server/admin/config_file.h"

#include <filesystem>

#include "common/settings/config.h"
#include "persistence/files/local_folder.h"

namespace mayfly {

Status rewrite_config_file(const Config& config) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::path path = fs::canonical(config.file, failure);
  if (failure) return Error{config.file + ": " + failure.message()};
  auto folder = LocalFolder::at(path.parent_path(), FolderAccess::shared);
  if (!folder) return folder.error();

  const auto old_file = (*folder)->open(path.filename());
  if (!old_file) return old_file.error();
  const auto old_text = (*old_file)->read(0, (*old_file)->size());
  if (!old_text) return old_text.error();
  const auto text = rewritten_config(config, *old_text);
  if (!text) return text.error();

  const fs::path draft = fs::path{path}.concat(".new");
  const auto file = (*folder)->create(draft.filename());
  if (!file) return file.error();
  Status status = (*file)->append(*text);
  if (status) status = (*file)->sync();
  fs::permissions(draft, fs::status(path, failure).permissions(), failure);
  if (status) status = (*folder)->rename(draft.filename(), path.filename());
  if (!status) fs::remove(draft, failure);
  return status;
}

}  // namespace mayfly
