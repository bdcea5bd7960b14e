// One unbroken run of the stream, as the AOF's worker adds it to the journal.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/byte_buffer.h"
#include "common/shared_bytes.h"
#include "persistence/aof/lazy_journal.h"

namespace mayfly {

// Whole transactions, or only new ids, on their way to the journal.
struct QueuedChunk {
  std::uint64_t number = 0;  // Counts up from 1 within a run.
  UnixTime time{};
  std::vector<SharedBytes> pieces;  // Of the stream, so that the keyspace thread copies nothing.
  std::size_t size = 0;
  ReplicationState after;
};

// For the AOF's worker only.
class JournalTail {
 public:
  // With `continued` the run goes on from the journal's end. With `replaced` it needs a base first.
  JournalTail(std::shared_ptr<LazyJournal> journal, Lineage lineage)
      : journal_{std::move(journal)}, lineage_{lineage} {}

  // Skips the chunks that it already has, so a retry simply offers them all again.
  Status append(std::span<const std::shared_ptr<const QueuedChunk>> chunks, WriteMode mode);
  // Starts a generation at the end of the chunks so far, and gives its `Journal::base_flush`. The
  // two calls after it report any error, and the chore is then empty.
  DeferredStep begin_base(const ReplicationState& cut, UnixTime cut_at);
  Status append_base(std::string_view bytes);
  // `flush` is how that chore went, after the last piece.
  Status switch_to_base(const Status& flush, UnixTime now, AofHistory history);
  void abandon_base();

  // Gives the removal of what it, or a switch, has pruned.
  DeferredStep prune(UnixTime now, AofHistory history);

 private:
  // The view lasts until the next call.
  std::string_view join(const QueuedChunk& chunk);

  std::shared_ptr<LazyJournal> journal_;
  Lineage lineage_;
  std::uint64_t appended_ = 0;
  ByteBuffer joined_;
  Status base_;  // Why the generation that was last begun has been given up.
};

}  // namespace mayfly
