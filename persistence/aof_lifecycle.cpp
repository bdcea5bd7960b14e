#include "persistence/aof_lifecycle.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/text.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr std::size_t kMaxUnwritten = std::size_t{16} << 20;
// Clients' writes wait behind the pieces of a base that the worker has been given. So it is given
// only this much at a time, or under heavy writes as much as it has of the stream.
constexpr std::size_t kBaseAhead = std::size_t{512} << 10;
constexpr auto kRetryFirstBaseAfter = 1s;
// A rewrite that fills the disk interrupts the stream's writes too, so it is not soon repeated.
constexpr auto kRetryRewriteAfter = 60s;
// Writes that average more bytes than this in a second compete with a rewrite for the disk.
constexpr double kHeavyWriteRate = 1 << 20;
// Under such writes, a base is paid for by this many times its size in the stream.
constexpr double kHeavyGrowthFactor = 3;
constexpr std::string_view kRefusal = "MISCONF Errors writing to the AOF file: ";

}  // namespace

AofLifecycle::AofLifecycle(const AofContext& context, SnapshotQueue& snapshots,
                           const CutSource& role, std::shared_ptr<LazyJournal> journal,
                           Task changed)
    : context_{context},
      role_{role},
      journal_{std::move(journal)},
      changed_{std::move(changed)},
      rewrites_{snapshots, context_.clock} {}

void AofLifecycle::start(const std::optional<Generation>& loaded) {
  on_ = promised_ = context_.settings.appendonly;
  if (!on_) return;
  if (!loaded) return start_rewrite();
  writer_.emplace(context_, journal_, Lineage::continued, changed_);
  base_ = Base{loaded->start.offset, loaded->base_bytes, context_.clock.steady()};
}

void AofLifecycle::reconfigure() {
  if (on_ == context_.settings.appendonly) return;
  on_ = !on_;
  promised_ = false;
  log::notice("The AOF is switched {}", on_ ? "on" : "off");
  stop_writing();
  if (on_) start_rewrite();
}

void AofLifecycle::history_ending() { stop_writing(); }

void AofLifecycle::history_replaced() {
  if (on_ && !rewrites_.running()) start_rewrite();
}

void AofLifecycle::stop_writing() {
  if (writer_) writer_->flush(WriteMode::synced);
  cancel_rewrite();
  rewrite_scheduled_ = false;
  writer_.reset();
  base_.reset();
  first_base_ = {};
}

AofLifecycle::Asked AofLifecycle::rewrite() {
  if (!rewrites_.running()) {
    start_rewrite();
    return Asked::started;
  }
  if (base_ || !on_) return Asked::already_running;
  rewrite_scheduled_ = true;
  return Asked::scheduled;
}

void AofLifecycle::start_rewrite() {
  rewrite_scheduled_ = false;
  SnapshotRequest request{
      .expired = SnapshotRequest::Expired::keep,
      .begin =
          [this] {
            context_.repl_log.activate();
            if (!writer_) writer_.emplace(context_, journal_, Lineage::replaced, changed_);
            new_base_ = writer_->begin_base();
            return new_base_->target();
          },
      .done = [this](const Status& status) { rewritten(status); },
      .worker = &context_.disk.aof_worker,
      .has_room =
          [this](std::size_t queued) {
            return new_base_->has_room() && queued < std::max(kBaseAhead, writer_->unwritten());
          },
  };
  rewrites_.start(std::move(request),
                  [this](SnapshotSeries::Done done) { new_base_->conclude(std::move(done)); });
}

void AofLifecycle::cancel_rewrite() {
  rewrites_.cancel();
  new_base_.reset();
}

void AofLifecycle::rewritten(const Status& status) {
  const auto written = std::move(new_base_);
  if (status) {
    base_ = Base{written->cut(), written->size(), context_.clock.steady()};
    log::notice("The AOF has a new base of {}", human_bytes(base_->size));
    promised_ = on_;
  } else {
    log::error("The AOF's new base was not written: {}", status.error().message);
  }
  if (!base_) {
    writer_.reset();
    first_base_ = status;
  }
  if (!on_) stop_writing();
  changed_();
}

bool AofLifecycle::rewrite_due(SteadyTime now) const {
  if (!on_ || rewrites_.running()) return false;
  const auto waited = [&](auto delay) {
    return rewrites_.last_status() || now >= rewrites_.last_ended() + delay;
  };
  if (!base_) return waited(kRetryFirstBaseAfter);
  if (rewrite_scheduled_) return true;
  const PersistenceSettings& settings = context_.settings;
  const auto growth = 100 * (size() - base_->size) / std::max<std::uint64_t>(base_->size, 1);
  return settings.auto_aof_rewrite_percentage > 0 &&
         std::cmp_greater(size(), settings.auto_aof_rewrite_min_size) &&
         std::cmp_greater_equal(growth, settings.auto_aof_rewrite_percentage) && status() &&
         waited(kRetryRewriteAfter) && !rewrite_would_waste(now);
}

// A rewrite at each doubling writes as much again as the stream does, and one while the keyspace is
// filling up shrinks nothing. The keys' memory stands for the size of the next base.
bool AofLifecycle::rewrite_would_waste(SteadyTime now) const {
  const auto stream = static_cast<double>(size() - base_->size);
  const std::chrono::duration<double> age = now - base_->since + 1s;
  const auto share = static_cast<double>(context_.settings.auto_aof_rewrite_percentage) / 100;
  const auto next_base = static_cast<double>(context_.keyspace.used_memory());
  return stream > kHeavyWriteRate * age.count() && stream < kHeavyGrowthFactor * share * next_base;
}

std::uint64_t AofLifecycle::size() const {
  if (!base_) return 0;
  return base_->size +
         static_cast<std::uint64_t>(std::max(writer_->written(), base_->cut) - base_->cut);
}

void AofLifecycle::hasten_sync() {
  if (writer_) writer_->hasten_sync();
}

Status AofLifecycle::finish() {
  if (base_ || !on_) {
    cancel_rewrite();
    if (!on_) stop_writing();
  } else if (role_.may_cut()) {
    if (!rewrites_.running()) start_rewrite();
    rewrites_.complete();
    while (rewrites_.running()) {
      context_.disk.file_worker.wait_until_idle();
      context_.disk.aof_worker.wait_until_idle();
    }
  }
  if (base_) writer_->flush(WriteMode::synced);
  context_.disk.aof_worker.wait_until_idle();
  return status();
}

void AofLifecycle::describe(StorageState& state) {
  state = {.aof_on = context_.settings.appendonly,
           .congested = writer_ && writer_->unwritten() > kMaxUnwritten};
  if (!promised_) return;
  state.aof = base_ ? writer_->offsets() : AofOffsets{};
  if (status()) return;
  // Views of the text outlive the call, so it is left alone unless it differs.
  const std::string& cause = status().error().message;
  if (!refusal_.ends_with(cause)) refusal_ = std::string{kRefusal} + cause;
  state.aof_failing = true;
  state.refusal = refusal_;
}

SteadyTime AofLifecycle::advance(SteadyTime now) {
  const SteadyTime next = writer_ ? writer_->advance(now) : kNever;
  if (!rewrite_due(now)) return next;
  start_rewrite();
  return now;
}

void AofLifecycle::report(Info& info) const {
  const std::size_t unwritten = writer_ ? writer_->unwritten() : 0;
  info.section(Section::memory).gauge("mem_aof_buffer", unwritten);
  auto out = info.section(Section::persistence);
  out.flag("aof_enabled", context_.settings.appendonly);
  out.flag("aof_rewrite_in_progress", rewrites_.running());
  out.flag("aof_rewrite_scheduled",
           !rewrites_.running() && (rewrite_scheduled_ || (on_ && !base_)));
  out.gauge("aof_last_rewrite_time_sec", rewrites_.last_seconds());
  out.gauge("aof_current_rewrite_time_sec", rewrites_.running_seconds());
  out.text("aof_last_bgrewrite_status", rewrites_.last_status() ? "ok" : "err");
  out.counter("aof_rewrites", rewrites_.started());
  out.gauge("aof_rewrites_consecutive_failures", rewrites_.failures_in_a_row());
  out.text("aof_last_write_status", status() ? "ok" : "err");
  if (!on_) return;
  out.gauge("aof_current_size", size());
  out.gauge("aof_base_size", base_ ? base_->size : 0);
  out.gauge("aof_buffer_length", unwritten);
}

}  // namespace mayfly
