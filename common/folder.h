// A node's files. Every call may wait for a disk, so a serving node makes them from a Worker.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "common/result.h"

namespace mayfly {

// An open file. It stays readable after its name is removed or given to another file.
class File {
 public:
  virtual ~File() = default;
  virtual Status append(std::string_view bytes) = 0;
  virtual Status sync() = 0;
  virtual std::uint64_t size() const = 0;
  // When it was last written, if the file system records that.
  virtual std::optional<UnixTime> modified() const { return std::nullopt; }

  // Up to `count` bytes from `position`; fewer only at the end of the file.
  virtual Result<std::string> read(std::uint64_t position, std::size_t count) = 0;
};

// A Folder may be used from several threads at once.
class Folder {
 public:
  virtual ~Folder() = default;

  // Makes an empty file that only its owner can read, in place of any file of that name.
  virtual Result<std::shared_ptr<File>> create(const std::string& name) = 0;
  // Makes an empty file with no name, which is gone once it is closed.
  virtual Result<std::shared_ptr<File>> create_scratch() = 0;
  virtual Result<std::shared_ptr<File>> open(const std::string& name) = 0;

  virtual bool exists(const std::string& name) = 0;
  virtual Result<std::vector<std::string>> list() = 0;
  // A folder within this one, or null if there is none of that name.
  virtual Result<std::shared_ptr<Folder>> subfolder(const std::string& /*name*/) {
    return std::shared_ptr<Folder>{};
  }

  // The rename is atomic, and durable on return.
  virtual Status rename(const std::string& from, const std::string& to) = 0;
  // Gives a file a second name.
  virtual Status link(const std::string& existing, const std::string& name) = 0;
  virtual Status remove(const std::string& name) = 0;
};

}  // namespace mayfly
