#include "persistence/aof/journal_tail.h"

namespace mayfly {

Status JournalTail::append(std::span<const std::shared_ptr<const QueuedChunk>> chunks,
                           Durability durability) {
  // Without its own generation, the run must not be added to that of another history.
  if (lineage_ == Lineage::replaced && !base_) return base_;
  LazyJournal& journal = *journal_;
  Status status;
  for (const auto& chunk : chunks) {
    if (!status || chunk->number <= appended_) continue;
    const Offset start{number_of(chunk->after.offset) - std::ssize(chunk->bytes)};
    status = journal->append({start, chunk->time, chunk->bytes}, chunk->after,
                             chunk == chunks.back() ? durability : Durability::written);
    if (status) appended_ = chunk->number;
  }
  if (status && durability == Durability::synced) status = journal->sync();
  if (!status) base_ = status;
  return status;
}

void JournalTail::begin_base(const StreamState& cut, UnixTime cut_at) {
  base_ = journal_->open();
  if (base_) base_ = (*journal_)->begin_generation(cut, cut_at, lineage_);
}

void JournalTail::prune(UnixTime now, Milliseconds history) {
  if (lineage_ == Lineage::replaced) return;
  if (Status pruned = (*journal_)->prune(now, history); !pruned) base_ = std::move(pruned);
}

BaseTarget::~BaseTarget() {
  if (!tail_->base_) return;
  (*tail_->journal_)->abandon_generation();
  tail_->base_ = Error{"the rewrite has ended"};
}

Status BaseTarget::write(std::string_view bytes) {
  *size_ += bytes.size();
  if (tail_->base_) tail_->base_ = (*tail_->journal_)->append_base(bytes);
  return tail_->base_;
}

Status BaseTarget::finish() {
  if (tail_->base_) tail_->base_ = (*tail_->journal_)->switch_generation(clock_.now(), history_);
  if (tail_->base_) tail_->lineage_ = Lineage::continued;
  return tail_->base_;
}

}  // namespace mayfly
