// A folder on this machine's file system.
#pragma once

#include <memory>
#include <string>

#include "common/folder.h"

namespace mayfly {

enum class FolderAccess : std::uint8_t {
  exclusive,  // It is refused while another process holds the folder's lock.
  claiming,   // For a server. Others may hold the lock in this way too; each claims its own names.
  shared,     // For a tool. It takes no lock.
};

// Errors name the path and the cause. A name is one component: one with a slash is refused.
class LocalFolder final : public Folder {
 public:
  // The folder must exist. The lock is on the folder itself, so it leaves no file behind.
  static Result<std::unique_ptr<LocalFolder>> at(const std::string& path,
                                                 FolderAccess access = FolderAccess::exclusive);
  LocalFolder(const LocalFolder&) = delete;
  LocalFolder& operator=(const LocalFolder&) = delete;
  ~LocalFolder() override;

  // The path is absolute.
  const std::string& path() const { return path_; }

  // Reserves a name for as long as this object lives, whether or not a file has it. It is refused
  // while another LocalFolder, in any process, has claimed that name.
  Status claim(const std::string& name);
  // Makes a subfolder that only its owner can read, durably, unless it exists.
  Status make_subfolder(const std::string& name);

  Result<std::shared_ptr<File>> create(const std::string& name) override;
  Result<std::shared_ptr<File>> create_scratch() override;
  // Opens the file for reading only.
  Result<std::shared_ptr<File>> open(const std::string& name) override;
  bool exists(const std::string& name) override;
  Result<std::vector<std::string>> list() override;
  Result<std::shared_ptr<Folder>> subfolder(const std::string& name) override;
  Status rename(const std::string& from, const std::string& to) override;
  Status link(const std::string& existing, const std::string& name) override;
  Status remove(const std::string& name) override;

 private:
  LocalFolder(std::string path, int descriptor) : path_{std::move(path)}, descriptor_{descriptor} {}

  std::string path_of(const std::string& name) const { return path_ + "/" + name; }

  std::string path_;
  int descriptor_;
};

}  // namespace mayfly
