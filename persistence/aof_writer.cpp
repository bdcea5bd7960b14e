#include "persistence/aof_writer.h"

#include <algorithm>
#include <utility>

#include "common/log.h"

namespace mayfly {
namespace {

// A chunk has one time stamp, so its span is the precision of a point-in-time restore.
constexpr auto kLongestChunk = 10ms;
constexpr std::size_t kLargestChunk = std::size_t{256} << 10;
constexpr auto kRetryAfter = 250ms;

}  // namespace

AofWriter::AofWriter(const AofContext& context, std::shared_ptr<LazyJournal> journal,
                     Lineage lineage, Task changed)
    : context_{context},
      worker_{context_.disk.aof_worker},
      tail_{std::make_shared<JournalTail>(std::move(journal), lineage)},
      changed_{std::move(changed)},
      reader_{context_.repl_log, context_.repl_log.offset()},
      collected_{context_.repl_log.state()},
      written_{collected_.offset},
      offsets_{written_, written_} {}

SteadyTime AofWriter::advance(SteadyTime now) {
  collect();
  update_durable_offset();
  if (in_flight_ > 0) return kNever;
  if (!status_) {
    if (now < next_retry_) return next_retry_;
    flush(WriteMode::synced);
    return kNever;
  }
  const AppendFsync mode = context_.settings.appendfsync;
  const bool syncing = mode == AppendFsync::always || sync_wanted_;
  if (open_ || !sealed_.empty()) flush(syncing ? WriteMode::synced : WriteMode::written);

  // The periodic sync is a job of its own, so that the replies before it need not wait for it.
  const bool unsynced = offsets_.synced < reader_.position();
  const bool periodic = mode == AppendFsync::everysec && now >= next_sync_;
  if (unsynced && (syncing ? in_flight_ == 0 : periodic)) {
    next_sync_ = now + 1s;
    flush(WriteMode::synced);
  }
  sync_wanted_ = false;
  if (now >= next_prune_) prune();
  return kNever;
}

void AofWriter::collect() {
  const ReplicationState& state = context_.repl_log.state();
  if (collected_ == state) return;
  const SteadyTime now = context_.clock.steady();
  if (open_ && (now - opened_at_ >= kLongestChunk || open_->size >= kLargestChunk)) seal();
  if (!open_) {
    open_ = std::make_shared<QueuedChunk>();
    opened_at_ = now;
  }
  open_->time = context_.clock.now();
  open_->size += reader_.behind();
  while (reader_.behind() > 0) reader_.advance(open_->pieces.emplace_back(reader_.share()).size());
  collected_ = state;
}

void AofWriter::seal() {
  open_->number = ++chunks_;
  open_->after = collected_;
  sealed_.push_back(std::exchange(open_, nullptr));
}

void AofWriter::flush(WriteMode mode) {
  collect();
  if (open_) seal();
  ++in_flight_;
  auto status = std::make_shared<Status>();
  worker_.post(
      [tail = tail_, chunks = sealed_, mode, status] { *status = tail->append(chunks, mode); },
      lifetime_.guard([this, last = chunks_, end = reader_.position(), mode, status] {
        committed(last, end, mode, std::move(*status));
      }));
}

void AofWriter::committed(std::uint64_t last_chunk, Offset end, WriteMode mode, Status status) {
  --in_flight_;
  if (status) {
    if (!status_) log::notice("The AOF can be written again");
    std::erase_if(sealed_, [&](const auto& chunk) { return chunk->number <= last_chunk; });
    written_ = end;
    if (mode == WriteMode::synced) offsets_.synced = end;
    update_durable_offset();
  } else {
    if (status_) log::error("The AOF is failing: {}", status.error().message);
    next_retry_ = context_.clock.steady() + kRetryAfter;
  }
  status_ = std::move(status);
  changed_();
}

// `appendfsync` can change at any time, but replies that have left cannot be taken back, so the
// offset never falls.
void AofWriter::update_durable_offset() {
  const bool always = context_.settings.appendfsync == AppendFsync::always;
  offsets_.durable = std::max(offsets_.durable, always ? offsets_.synced : written_);
}

std::unique_ptr<NewBase> AofWriter::begin_base() {
  collect();
  if (open_ || !sealed_.empty()) flush(WriteMode::written);
  return std::make_unique<NewBase>(context_, tail_);
}

void AofWriter::prune() {
  next_prune_ = kNever;
  auto removal = std::make_shared<DeferredStep>();
  worker_.post([tail = tail_, removal, time = context_.clock.now(),
                history = context_.history()] { *removal = tail->prune(time, history); },
               lifetime_.guard([this, removal] {
                 next_prune_ = context_.clock.steady() + 1s;
                 if (*removal)
                   context_.disk.file_worker.post([removal] { (void)(*removal)(); }, {});
               }));
}

}  // namespace mayfly
