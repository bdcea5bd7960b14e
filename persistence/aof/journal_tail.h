// One unbroken run of the stream, as the AOF's worker adds it to the journal.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "persistence/aof/lazy_journal.h"
#include "persistence/block_writer.h"

namespace mayfly {

// Whole transactions, or only new ids, on their way to the journal.
struct QueuedChunk {
  std::uint64_t number = 0;  // Counts up from 1 within a run.
  UnixTime time{};
  std::string bytes;
  StreamState after;
};

// For the AOF's worker only.
class JournalTail {
 public:
  // With `continued` the run goes on from the journal's end. With `replaced` it needs a base first.
  JournalTail(std::shared_ptr<LazyJournal> journal, Lineage lineage)
      : journal_{std::move(journal)}, lineage_{lineage} {}

  // Skips the chunks that it already has, so a retry simply offers them all again.
  Status append(std::span<const std::shared_ptr<const QueuedChunk>> chunks, Durability durability);
  // Starts a generation at the end of the chunks so far. Its BaseTarget reports any error.
  void begin_base(const StreamState& cut, UnixTime cut_at);
  // What it fails to remove, a later call will.
  void prune(UnixTime now, Milliseconds history);

 private:
  friend class BaseTarget;

  std::shared_ptr<LazyJournal> journal_;
  Lineage lineage_;
  std::uint64_t appended_ = 0;
  Status base_;  // Why the generation that was last begun has been given up.
};

// Takes the snapshot that is the base of the generation just begun, and then switches to that.
class BaseTarget final : public BlockTarget {
 public:
  // `size` counts the base's bytes.
  BaseTarget(std::shared_ptr<JournalTail> tail, const Clock& clock, Milliseconds history,
             std::shared_ptr<std::uint64_t> size)
      : tail_{std::move(tail)}, clock_{clock}, history_{history}, size_{std::move(size)} {}
  BaseTarget(const BaseTarget&) = delete;
  BaseTarget& operator=(const BaseTarget&) = delete;
  ~BaseTarget() override;

  Status write(std::string_view bytes) override;
  Status finish() override;

 private:
  std::shared_ptr<JournalTail> tail_;
  const Clock& clock_;
  Milliseconds history_;
  std::shared_ptr<std::uint64_t> size_;
};

}  // namespace mayfly
