// A folder in memory, for simulations, with a disk that can fail and lose power.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/folder.h"

namespace mayfly {

class MemoryFolder final : public Folder {
 public:
  MemoryFolder();

  // A power cut: files lose what was not synced, and names go back to the last `rename`.
  void crash();
  // While set, whatever needs room on the disk fails. Reading and removing still work.
  void fail_writes(bool failing);

  Result<std::shared_ptr<File>> create(const std::string& name) override;
  Result<std::shared_ptr<File>> create_scratch() override;
  Result<std::shared_ptr<File>> open(const std::string& name) override;
  bool exists(const std::string& name) override;
  Result<std::vector<std::string>> list() override;
  Status rename(const std::string& from, const std::string& to) override;
  Status link(const std::string& existing, const std::string& name) override;
  Status remove(const std::string& name) override;

 private:
  struct Disk;
  class MemoryFile;
  using Names = std::map<std::string, std::shared_ptr<MemoryFile>>;

  std::shared_ptr<Disk> disk_;
  Names names_;
  Names durable_names_;
};

}  // namespace mayfly
