#include "server/persistence/dumps.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/settings/settings.h"
#include "persistence/dump_target.h"
#include "primary/feeds.h"
#include "server/node.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr auto kRetryAfter = 5s;

}  // namespace

Dumps::Dumps(Node& node, Task changed)
    : node_{node},
      changed_{std::move(changed)},
      saves_{node.snapshots(), node.clock()},
      last_save_{node.clock().now()},
      saved_at_{node.clock().steady()} {}

void Dumps::start() { changes_saved_ = node_.keyspace().changes(); }

void Dumps::data_replaced() { replacing_changes_ += node_.keyspace().size(); }

std::uint64_t Dumps::unsaved_changes() const {
  return node_.keyspace().changes() + replacing_changes_ - changes_saved_;
}

void Dumps::save_in_background(Expired expired) {
  saves_.start({
      .expired = expired,
      .begin =
          [this] {
            changes_at_cut_ = changes_saved_ + unsaved_changes();
            const PersistenceSettings& settings = node_.settings().persistence;
            return std::make_unique<DumpTarget>(node_.environment().folder, node_.clock(),
                                                settings.dbfilename,
                                                static_cast<std::size_t>(settings.snapshot_keep));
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
    last_save_ = node_.clock().now();
    saved_at_ = node_.clock().steady();
    log::notice("Saved {}", node_.settings().persistence.dbfilename);
  } else {
    refusal_ =
        "MISCONF Writes are refused until a snapshot can be saved (stop-writes-on-bgsave-error): " +
        status.error().message;
    log::error("The snapshot was not saved: {}", status.error().message);
  }
  changed_();
}

std::string_view Dumps::refusal() const {
  const PersistenceSettings& settings = node_.settings().persistence;
  const bool stops = settings.stop_writes_on_bgsave_error && !settings.save.empty();
  return stops && !saves_.last_status() ? refusal_ : std::string_view{};
}

// While writes are refused no save point may ever be reached, so it tries again without one.
SteadyTime Dumps::advance(SteadyTime now) {
  if (saving() || (!saves_.last_status() && now < saves_.last_ended() + kRetryAfter)) return kNever;
  const auto reached = [&](const SavePoint& point) {
    return now - saved_at_ >= point.after &&
           std::cmp_greater_equal(unsaved_changes(), point.changes);
  };
  if (refusal().empty() && std::ranges::none_of(node_.settings().persistence.save, reached)) {
    return kNever;
  }
  save_in_background();
  return now;
}

void Dumps::report(Info::Writer out) const {
  out.gauge("rdb_changes_since_last_save", unsaved_changes());
  out.flag("rdb_bgsave_in_progress", saving() || node_.feeds().syncing());
  out.gauge("rdb_last_save_time", unix_ms(last_save_) / 1000);
  out.text("rdb_last_bgsave_status", saves_.last_status() ? "ok" : "err");
  out.gauge("rdb_last_bgsave_time_sec", saves_.last_seconds());
  out.gauge("rdb_current_bgsave_time_sec", saves_.running_seconds());
  out.counter("rdb_saves", saves_.started());
}

}  // namespace mayfly
