// Writes blocks on a worker. The caller keeps the queue short by watching `queued`.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/folder.h"
#include "common/result.h"
#include "common/worker.h"

namespace mayfly {

// Where the bytes go. It is called and destroyed on the worker. After an error it gets no more
// calls, and if it is destroyed unfinished it should leave nothing behind.
class BlockTarget {
 public:
  virtual ~BlockTarget() = default;
  virtual Status write(std::string_view bytes) = 0;
  virtual Status finish() = 0;
};

// A file with no name. Its maker may take it from `file` once the writer has finished.
class ScratchTarget : public BlockTarget {
 public:
  ScratchTarget(Folder& folder, std::shared_ptr<std::shared_ptr<File>> file)
      : folder_{folder}, file_{std::move(file)} {}

  Status write(std::string_view bytes) override;
  Status finish() override { return write({}); }

 private:
  Folder& folder_;
  std::shared_ptr<std::shared_ptr<File>> file_;
};

class BlockWriter {
 public:
  // The size in which to hand bytes over.
  static constexpr std::size_t kBlockSize = std::size_t{96} << 10;

  BlockWriter(Worker& worker, std::unique_ptr<BlockTarget> target);
  ~BlockWriter();

  void write(std::string bytes);
  void finish();

  std::size_t queued() const { return queued_; }
  // Whether it has finished, or failed.
  bool ended() const { return finished_ || !status_; }
  const Status& status() const { return status_; }

 private:
  struct Shared {
    std::unique_ptr<BlockTarget> target;
    Status status;
  };

  void post(std::function<Status(BlockTarget&)> step, Task then);

  Worker& worker_;
  std::shared_ptr<Shared> shared_;  // Touched only on the worker.
  std::size_t queued_ = 0;
  bool finished_ = false;
  Status status_;
  Lifetime lifetime_;
};

}  // namespace mayfly
