#include "persistence/aof/journal_tail.h"

namespace mayfly {

Status JournalTail::append(std::span<const std::shared_ptr<const QueuedChunk>> chunks,
                           WriteMode mode) {
  // Without its own generation, the run must not be added to that of another history.
  if (lineage_ == Lineage::replaced && !base_) return base_;
  LazyJournal& journal = *journal_;
  Status status;
  for (const auto& chunk : chunks) {
    if (!status || chunk->number <= appended_) continue;
    const Offset start{number_of(chunk->after.offset) - std::ssize(chunk->bytes)};
    status = journal->append({start, chunk->time, chunk->bytes}, chunk->after,
                             chunk == chunks.back() ? mode : WriteMode::written);
    if (status) appended_ = chunk->number;
  }
  if (status && mode == WriteMode::synced) status = journal->sync();
  if (!status) base_ = status;
  return status;
}

DeferredStep JournalTail::begin_base(const ReplicationState& cut, UnixTime cut_at) {
  base_ = journal_->open();
  if (base_) base_ = (*journal_)->begin_generation(cut, cut_at, lineage_);
  return base_ ? (*journal_)->base_flush() : DeferredStep{};
}

Status JournalTail::append_base(std::string_view bytes) {
  if (base_) base_ = (*journal_)->append_base(bytes);
  return base_;
}

Status JournalTail::switch_to_base(const Status& flush, UnixTime now, Milliseconds history) {
  if (!base_) return base_;
  if (flush) (*journal_)->note_base_flushed();
  base_ = (*journal_)->switch_generation(now, history);
  if (base_) lineage_ = Lineage::continued;
  return base_;
}

void JournalTail::abandon_base() {
  if (!base_) return;
  (*journal_)->abandon_generation();
  base_ = Error{"the rewrite has ended"};
}

DeferredStep JournalTail::prune(UnixTime now, Milliseconds history) {
  if (lineage_ == Lineage::replaced) return {};
  if (Status pruned = (*journal_)->prune(now, history); !pruned) base_ = std::move(pruned);
  return (*journal_)->take_removal();
}

}  // namespace mayfly
