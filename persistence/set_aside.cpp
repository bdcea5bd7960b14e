#include "persistence/set_aside.h"

#include <algorithm>

#include "common/info.h"
#include "common/log.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "persistence/archive.h"
#include "persistence/dump_target.h"
#include "replication/replication_log.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

// The operator removes the files, and INFO should notice.
constexpr auto kListEvery = 10s;

std::size_t older_to_keep(const PersistenceSettings& settings) {
  return static_cast<std::size_t>(std::max<std::int64_t>(settings.set_aside_keep - 1, 0));
}

std::size_t count_files(Folder& folder, const std::string& name) {
  const auto older = Archive{folder, name, 0}.replaced();
  return (older ? older->size() : 0) + (folder.exists(name) ? 1 : 0);
}

}  // namespace

std::optional<std::uint64_t> bytes_missing_from(const ReplicationState& other,
                                                const ReplicationState& own) {
  std::optional<Offset> shared;
  const auto meet = [&](const std::string& id, Offset end) {
    if (id.empty()) return;
    if (id == other.id) shared = std::max(shared, {std::min(end, other.offset)});
    if (id == other.previous_id) shared = std::max(shared, {std::min(end, other.previous_end)});
  };
  meet(own.id, own.offset);
  meet(own.previous_id, own.previous_end);
  if (!shared) return std::nullopt;
  return static_cast<std::uint64_t>(own.offset - *shared);
}

Status set_dump_aside(const PersistenceSettings& settings, Folder& folder, UnixTime now) {
  if (settings.set_aside_keep == 0) return Error{"set-aside-keep is 0"};
  const std::string name = set_aside_name_of(settings.dbfilename);
  const std::string partial = partial_name_of(name);
  if (Status copied = Archive{folder, settings.dbfilename, 0}.preserve_as(partial); !copied) {
    return copied;
  }
  return Archive{folder, name, older_to_keep(settings)}.install(partial, now);
}

SetAside::SetAside(Keyspace& keyspace, const ReplicationLog& repl_log, SnapshotQueue& snapshots,
                   const Disk& disk)
    : Part{Phase::upkeep},
      keyspace_{keyspace},
      settings_{keyspace.settings().persistence},
      repl_log_{repl_log},
      disk_{disk},
      saves_{snapshots, keyspace.clock()} {}

bool SetAside::prepare_to_replace(const ReplicationState& incoming,
                                  std::optional<Offset> shared_up_to) {
  if (saves_.running()) return false;
  const ReplicationState& own = repl_log_.origin();
  auto missing = repl_log_.active() ? bytes_missing_from(incoming, own) : std::nullopt;
  if (!missing && shared_up_to) {
    missing = static_cast<std::uint64_t>(own.offset - std::min(own.offset, *shared_up_to));
  }
  // An empty node has nothing to save, but it may be losing a FLUSHALL, which is worth a warning.
  if (missing == 0 || (is_empty() && !missing)) return true;

  if (settings_.set_aside_keep > 0 && !is_empty() && saved_ != own) {
    saved_ = own;
    saves_.start({.expired = SnapshotRequest::Expired::skip,
                  .begin =
                      [this] {
                        return std::make_unique<DumpTarget>(disk_.folder, keyspace_.clock(),
                                                            set_aside_name_of(settings_.dbfilename),
                                                            older_to_keep(settings_));
                      },
                  .done = [this](const Status&) { next_listing_ = {}; }});
    return false;
  }
  warn(missing);
  saved_.reset();
  ++count_;
  last_keys_ = keyspace_.size();
  last_missing_ = missing;
  return true;
}

bool SetAside::is_empty() const {
  return keyspace_.size() == 0 && keyspace_.libraries().sources().empty();
}

void SetAside::warn(std::optional<std::uint64_t> missing) const {
  const std::string loss =
      missing ? fmt::format("The primary lacks the last {} of this node's writes",
                            human_bytes(*missing))
              : "The primary records no history in common with this node, and may lack its writes";
  if (is_empty()) return log::warning("{}. This node has no keys to set aside", loss);
  const std::string fate = settings_.set_aside_keep == 0 ? "are lost, since set-aside-keep is 0"
                           : saves_.last_status()
                               ? "are set aside in " + set_aside_name_of(settings_.dbfilename)
                               : "could not be set aside: " + saves_.last_status().error().message;
  log::warning("{}. The keys that the full sync replaces ({}) {}", loss, keyspace_.size(), fate);
}

SteadyTime SetAside::advance(SteadyTime now) {
  if (now < next_listing_ || !started_) return kNever;
  next_listing_ = now + kListEvery;
  auto count = std::make_shared<std::size_t>();
  disk_.file_worker.post(
      [count, &folder = disk_.folder, name = set_aside_name_of(settings_.dbfilename)] {
        *count = count_files(folder, name);
      },
      lifetime_.guard([this, count] { files_ = *count; }));
  return kNever;
}

void SetAside::report(Info& info) {
  auto out = info.section(Section::persistence);
  out.gauge("set_aside_files", files_);
  out.counter("set_aside_syncs", count_);
  if (count_ == 0) return;
  out.gauge("set_aside_last_keys", last_keys_);
  out.gauge("set_aside_last_bytes", last_missing_ ? static_cast<std::int64_t>(*last_missing_) : -1);
  out.text("set_aside_last_status",
           settings_.set_aside_keep > 0 && saves_.last_status() ? "ok" : "err");
}

}  // namespace mayfly
