#include "tests/disks/memory_folder.h"

#include <algorithm>
#include <mutex>

namespace mayfly {
namespace {

Error no_room(const std::string& name) {
  return Error{"cannot write " + name + ": No space left on device"};
}

Error missing(const std::string& name) {
  return Error{"cannot find " + name + ": No such file or directory"};
}

}  // namespace

// Shared with the files, which may outlive the folder.
struct MemoryFolder::Disk {
  std::mutex mutex;
  bool failing = false;
};

class MemoryFolder::MemoryFile final : public File {
 public:
  MemoryFile(std::shared_ptr<Disk> disk, std::string name)
      : disk_{std::move(disk)}, name_{std::move(name)} {}

  Status append(std::string_view bytes) override {
    const std::lock_guard lock{disk_->mutex};
    if (disk_->failing) return no_room(name_);
    bytes_ += bytes;
    return {};
  }

  Status sync() override {
    const std::lock_guard lock{disk_->mutex};
    if (disk_->failing) return no_room(name_);
    synced_ = bytes_.size();
    return {};
  }

  std::uint64_t size() const override {
    const std::lock_guard lock{disk_->mutex};
    return bytes_.size();
  }

  Result<std::string> read(std::uint64_t position, std::size_t count) override {
    const std::lock_guard lock{disk_->mutex};
    return bytes_.substr(std::min<std::uint64_t>(position, bytes_.size()), count);
  }

  // The caller holds the disk's mutex.
  void drop_unsynced() { bytes_.resize(synced_); }

 private:
  std::shared_ptr<Disk> disk_;
  std::string name_;
  std::string bytes_;
  std::size_t synced_ = 0;
};

MemoryFolder::MemoryFolder() : disk_{std::make_shared<Disk>()} {}

void MemoryFolder::crash() {
  const std::lock_guard lock{disk_->mutex};
  names_ = durable_names_;
  for (const auto& [name, file] : names_) file->drop_unsynced();
}

void MemoryFolder::fail_writes(bool failing) {
  const std::lock_guard lock{disk_->mutex};
  disk_->failing = failing;
}

Result<std::shared_ptr<File>> MemoryFolder::create(const std::string& name) {
  const std::lock_guard lock{disk_->mutex};
  if (disk_->failing) return no_room(name);
  return std::shared_ptr<File>{names_[name] = std::make_shared<MemoryFile>(disk_, name)};
}

Result<std::shared_ptr<File>> MemoryFolder::create_scratch() {
  const std::lock_guard lock{disk_->mutex};
  const std::string name = "a scratch file";
  if (disk_->failing) return no_room(name);
  return std::shared_ptr<File>{std::make_shared<MemoryFile>(disk_, name)};
}

Result<std::shared_ptr<File>> MemoryFolder::open(const std::string& name) {
  const std::lock_guard lock{disk_->mutex};
  if (!names_.contains(name)) return missing(name);
  return std::shared_ptr<File>{names_.at(name)};
}

bool MemoryFolder::exists(const std::string& name) {
  const std::lock_guard lock{disk_->mutex};
  return names_.contains(name);
}

Result<std::vector<std::string>> MemoryFolder::list() {
  const std::lock_guard lock{disk_->mutex};
  std::vector<std::string> names;
  for (const auto& [name, file] : names_) names.push_back(name);
  return names;
}

Status MemoryFolder::rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock{disk_->mutex};
  if (disk_->failing) return no_room(to);
  const auto moved = names_.extract(from);
  if (!moved) return missing(from);
  names_[to] = moved.mapped();
  durable_names_ = names_;
  return {};
}

Status MemoryFolder::link(const std::string& existing, const std::string& name) {
  const std::lock_guard lock{disk_->mutex};
  if (disk_->failing) return no_room(name);
  if (!names_.contains(existing)) return missing(existing);
  if (!names_.emplace(name, names_.at(existing)).second) {
    return Error{"cannot link " + existing + " as " + name + ": File exists"};
  }
  return {};
}

Status MemoryFolder::remove(const std::string& name) {
  const std::lock_guard lock{disk_->mutex};
  if (names_.erase(name) == 0) return missing(name);
  return {};
}

}  // namespace mayfly
