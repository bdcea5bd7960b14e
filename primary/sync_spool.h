// Where a full sync's snapshot goes on its way to the feeds: into a file with no name or, with no
// disk, into a queue of blocks that they empty as it fills.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "persistence/block_writer.h"

namespace mayfly {

class SyncSpool {
 public:
  // Makes the target that fills `spool`. It uses a file only if `folder` is given, and can make
  // one.
  static std::unique_ptr<BlockTarget> target(std::shared_ptr<SyncSpool> spool, Folder* folder);

  // The blocks that have come since the last call. None is empty.
  std::vector<std::string> take_blocks();
  // Null if it uses no file. Ask only once the snapshot has ended.
  const std::shared_ptr<File>& file() const { return file_; }

 private:
  class Target;

  std::shared_ptr<File> file_;
  std::mutex mutex_;  // It guards `blocks_`, which a worker fills.
  std::vector<std::string> blocks_;
};

}  // namespace mayfly
