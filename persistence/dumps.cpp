#include "persistence/dumps.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/settings/settings.h"
#include "persistence/dump_target.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr auto kRetryAfter = 5s;

}  // namespace

Dumps::Dumps(const Keyspace& keyspace, SnapshotQueue& snapshots, Folder& folder, Task changed)
    : keyspace_{keyspace},
      settings_{keyspace.settings().persistence},
      clock_{keyspace.clock()},
      folder_{folder},
      changed_{std::move(changed)},
      saves_{snapshots, clock_},
      last_save_{clock_.now()},
      saved_at_{clock_.steady()} {}

void Dumps::start() {
  changes_saved_ = keyspace_.changes();
  flushes_saved_ = flush_counts();
}

void Dumps::data_ending() {
  flushes_at_cut_.clear();
  flushes_saved_.clear();
}

void Dumps::data_replaced() { replacing_changes_ += keyspace_.size(); }

std::uint64_t Dumps::unsaved_changes() const {
  return keyspace_.changes() + replacing_changes_ - changes_saved_;
}

Dumps::FlushCounts Dumps::flush_counts() const {
  FlushCounts counts;
  for (const DbIndex db : keyspace_.in_use()) counts.emplace_back(db, keyspace_.times_flushed(db));
  return counts;
}

// Whether a crash would bring back keys that were flushed. The AOF would have recorded the flush.
// Flushing what the dump does not hold needs no save, so repeated flushes do not push the last
// dump with keys out of the archive.
bool Dumps::holds_flushed_keys() const {
  return !settings_.save.empty() && !settings_.appendonly &&
         std::ranges::any_of(flushes_saved_, [this](const auto& saved) {
           return keyspace_.times_flushed(saved.first) != saved.second;
         });
}

void Dumps::save_in_background(Expired expired) {
  saves_.start({
      .expired = expired,
      .begin =
          [this] {
            changes_at_cut_ = changes_saved_ + unsaved_changes();
            flushes_at_cut_ = flush_counts();
            return std::make_unique<DumpTarget>(folder_, clock_, settings_.dbfilename,
                                                static_cast<std::size_t>(settings_.snapshot_keep));
          },
      .done = [this](const Status& status) { ended(status); },
  });
}

Status Dumps::save(Expired expired) {
  saves_.cancel();
  save_in_background(expired);
  saves_.complete();
  return saves_.last_status();
}

void Dumps::ended(const Status& status) {
  if (status) {
    changes_saved_ = changes_at_cut_;
    flushes_saved_ = flushes_at_cut_;
    last_save_ = clock_.now();
    saved_at_ = clock_.steady();
    log::notice("Saved {}", settings_.dbfilename);
  } else {
    refusal_ =
        "MISCONF Writes are refused until a snapshot can be saved (stop-writes-on-bgsave-error): " +
        status.error().message;
    log::error("The snapshot was not saved: {}", status.error().message);
  }
  changed_();
}

std::string_view Dumps::refusal() const {
  const bool stops = settings_.stop_writes_on_bgsave_error && !settings_.save.empty();
  return stops && !saves_.last_status() ? refusal_ : std::string_view{};
}

// While writes are refused no save point may ever be reached, so it tries again without one.
SteadyTime Dumps::advance(SteadyTime now) {
  if (saving() || (!saves_.last_status() && now < saves_.last_ended() + kRetryAfter)) return kNever;
  const auto reached = [&](const SavePoint& point) {
    return now - saved_at_ >= point.after &&
           std::cmp_greater_equal(unsaved_changes(), point.changes);
  };
  if (refusal().empty() && !holds_flushed_keys() && std::ranges::none_of(settings_.save, reached)) {
    return kNever;
  }
  save_in_background();
  return now;
}

void Dumps::report(Info::Writer out, bool full_sync_running) const {
  out.gauge("rdb_changes_since_last_save", unsaved_changes());
  out.flag("rdb_bgsave_in_progress", saving() || full_sync_running);
  out.gauge("rdb_last_save_time", unix_ms(last_save_) / 1000);
  out.text("rdb_last_bgsave_status", saves_.last_status() ? "ok" : "err");
  out.gauge("rdb_last_bgsave_time_sec", saves_.last_seconds());
  out.gauge("rdb_current_bgsave_time_sec", saves_.running_seconds());
  out.counter("rdb_saves", saves_.started());
}

}  // namespace mayfly
