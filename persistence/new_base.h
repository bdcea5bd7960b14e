// The base of a generation on its way into the AOF. Its slow steps go to the file worker, so that
// the AOF's worker stays free for the writes that clients are waiting on.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "persistence/aof/journal_tail.h"
#include "persistence/aof_context.h"
#include "persistence/block_writer.h"

namespace mayfly {

class NewBase {
 public:
  // At the snapshot's cut, once the stream so far has been posted to `tail`.
  NewBase(const AofContext& context, std::shared_ptr<JournalTail> tail);
  // Abandons the generation, unless the AOF has switched to it.
  ~NewBase();

  // For the snapshot, on the AOF's worker.
  std::unique_ptr<BlockTarget> target();
  // Whether the disk is keeping up. It starts the flush that will make it so.
  bool has_room();
  // Once the snapshot is written: switches to it, and removes what that retires.
  void conclude(std::function<void(Status)> done);

  Offset cut() const { return cut_; }
  std::uint64_t size() const { return shared_->size; }

 private:
  class Target;
  struct Shared {
    std::shared_ptr<JournalTail> tail;
    std::atomic<std::uint64_t> size = 0;
    // Each is handed from one worker to the other through a completion.
    DeferredStep flush;
    DeferredStep removal;
    Status status;
  };

  void switch_to_it();
  void remove_retired();
  void end();

  AofContext context_;
  Offset cut_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::uint64_t flushed_ = 0;
  bool may_flush_ = false;
  std::function<void(Status)> done_;
  Lifetime lifetime_;
};

}  // namespace mayfly
