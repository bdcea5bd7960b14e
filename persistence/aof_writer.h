// Hands the stream to the AOF's worker in groups: all that comes while one is being written makes
// up the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "persistence/aof/journal_tail.h"
#include "persistence/new_base.h"
#include "persistence/storage_state.h"
#include "replication/replication_log.h"

namespace mayfly {

// It starts at the stream's end. After an error it keeps what it has, and tries again.
class AofWriter {
 public:
  // `changed` is called whenever a group has been written, or has failed.
  AofWriter(const AofContext& context, std::shared_ptr<LazyJournal> journal, Lineage lineage,
            Task changed);

  SteadyTime advance(SteadyTime now);
  // Posts all that the stream has, whatever is in flight.
  void flush(WriteMode mode);
  void hasten_sync() { sync_wanted_ = true; }

  // At a snapshot's cut: starts a generation there.
  std::unique_ptr<NewBase> begin_base();

  const AofOffsets& offsets() const { return offsets_; }
  Offset written() const { return written_; }
  std::size_t unwritten() const { return static_cast<std::size_t>(reader_.position() - written_); }
  const Status& status() const { return status_; }

 private:
  void collect();
  void seal();
  void committed(std::uint64_t last_chunk, Offset end, WriteMode mode, Status status);
  void update_durable_offset();
  void prune();

  AofContext context_;
  Worker& worker_;
  std::shared_ptr<JournalTail> tail_;
  Task changed_;
  ReplicationLog::Reader reader_;
  ReplicationState collected_;         // The stream's state at the reader's position.
  std::shared_ptr<QueuedChunk> open_;  // The chunk that is still growing, if any.
  SteadyTime opened_at_{};
  std::vector<std::shared_ptr<const QueuedChunk>> sealed_;  // Until they are known to be written.
  std::uint64_t chunks_ = 0;
  std::size_t in_flight_ = 0;
  Offset written_;
  AofOffsets offsets_;
  Status status_;
  bool sync_wanted_ = false;
  SteadyTime next_sync_{};
  SteadyTime next_retry_{};
  SteadyTime next_prune_{};
  Lifetime lifetime_;
};

}  // namespace mayfly
