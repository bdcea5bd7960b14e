#include "persistence/files/replace_config_file.h"

#include <filesystem>

#include "common/settings/directives.h"
#include "persistence/files/local_folder.h"

namespace mayfly {

Status replace_config_file(const std::string& file, std::string_view text) {
  if (text.size() > kLargestConfigFile) return Error{file + " would be too large to read again"};
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::path path = fs::weakly_canonical(fs::absolute(file, failure), failure);
  if (failure) return Error{file + ": " + failure.message()};
  auto folder = LocalFolder::at(path.parent_path(), FolderAccess::shared);
  if (!folder) return folder.error();

  const fs::path draft = fs::path{path}.concat(".new");
  const auto made = (*folder)->create(draft.filename());
  if (!made) return made.error();
  Status status = (*made)->append(text);
  if (status) status = (*made)->sync();
  if (const auto old = fs::status(path, failure); !failure)
    fs::permissions(draft, old.permissions(), failure);
  if (status) status = (*folder)->rename(draft.filename(), path.filename());
  if (!status) fs::remove(draft, failure);
  return status;
}

}  // namespace mayfly
