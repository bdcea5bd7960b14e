#include "persistence/aof/journal_tail.h"

namespace mayfly {
namespace {

// A buffer that is made anew for each chunk costs more in page faults than the copying does.
constexpr std::size_t kKeptCapacity = std::size_t{8} << 20;

}  // namespace

std::string_view JournalTail::join(const QueuedChunk& chunk) {
  if (chunk.pieces.size() == 1) return chunk.pieces.front().view();
  joined_.truncate(0);
  joined_.reserve(chunk.size);
  for (const SharedBytes& piece : chunk.pieces) joined_.append(piece.view());
  return joined_.view();
}

Status JournalTail::append(std::span<const std::shared_ptr<const QueuedChunk>> chunks,
                           WriteMode mode) {
  // Without its own generation, the run must not be added to that of another history.
  if (lineage_ == Lineage::replaced && !base_) return base_;
  LazyJournal& journal = *journal_;
  Status status;
  for (const auto& chunk : chunks) {
    if (!status || chunk->number <= appended_) continue;
    const std::string_view bytes = join(*chunk);
    const Offset start{number_of(chunk->after.offset) - std::ssize(bytes)};
    status = journal->append({start, chunk->time, bytes}, chunk->after,
                             chunk == chunks.back() ? mode : WriteMode::written);
    if (status) appended_ = chunk->number;
  }
  if (joined_.capacity() > kKeptCapacity) joined_ = {};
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

Status JournalTail::switch_to_base(const Status& flush, UnixTime now, AofHistory history) {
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

DeferredStep JournalTail::prune(UnixTime now, AofHistory history) {
  if (lineage_ == Lineage::replaced) return {};
  if (Status pruned = (*journal_)->prune(now, history); !pruned) base_ = std::move(pruned);
  return (*journal_)->take_removal();
}

}  // namespace mayfly
