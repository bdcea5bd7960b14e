#include "persistence/persistence.h"

#include <algorithm>

#include "common/log.h"
#include "common/settings/settings.h"
#include "store/keyspace.h"

namespace mayfly {

Persistence::Persistence(Needs needs)
    : Part{Phase::storage},
      needs_{std::move(needs)},
      settings_{needs_.keyspace.settings()},
      dumps_{needs_.keyspace, needs_.snapshots, needs_.disk.folder, [this] { update_state(); }},
      aof_{{settings_.persistence, needs_.keyspace.clock(), needs_.repl_log, needs_.disk,
            needs_.keyspace},
           needs_.snapshots,
           needs_.role,
           needs_.journal,
           [this] { update_state(); }} {
  update_state();
}

void Persistence::start(const LoadPlan& loaded, std::uint64_t keys_skipped) {
  started_ = true;
  // Like a dump, Redis's AOF says nothing of what this node has acknowledged.
  if (loaded.dump || loaded.redis_aof) recovered_ = Recovered::dump;
  if (loaded.generation) recovered_ = Recovered::aof;
  keys_loaded_ = needs_.keyspace.size();
  keys_skipped_ = keys_skipped;
  dumps_.start();
  aof_.start(loaded.generation);
  update_state();
}

SteadyTime Persistence::advance(SteadyTime now) {
  if (!started_) return kNever;
  const SteadyTime next = std::min(dumps_.advance(now), aof_.advance(now));
  update_state();
  return next;
}

void Persistence::update_state() {
  aof_.describe(needs_.state);
  if (needs_.state.refusal.empty()) needs_.state.refusal = dumps_.refusal();
}

void Persistence::note_backup() { last_backup_ = needs_.keyspace.clock().now(); }

void Persistence::history_ending() {
  dumps_.data_ending();
  aof_.history_ending();
  update_state();
}

void Persistence::history_replaced() {
  dumps_.data_replaced();
  aof_.history_replaced();
}

bool Persistence::saves_at_end(FinalSave save) const {
  const bool configured = !settings_.persistence.save.empty();
  return (save == FinalSave::always || (save == FinalSave::if_configured && configured)) &&
         needs_.role.may_cut();
}

bool Persistence::keeps_data(FinalSave save) const {
  return saves_at_end(save) || (needs_.state.aof_on && !needs_.state.aof_failing);
}

// The keys that are due go now, while the node may still delete and its replicas can still hear of
// it. The last dump then need leave nothing out, so the replicas can resume from it.
void Persistence::prepare_to_finish(FinalSave save) {
  const Clock& clock = needs_.keyspace.clock();
  drained_for_shutdown_ = saves_at_end(save) && needs_.role.may_delete();
  const UnixTime asked_at = clock.now();
  for (bool drained = !drained_for_shutdown_; !drained;) {
    TimeBudget budget{clock};
    drained = needs_.role.drain(asked_at, budget);
  }
}

Status Persistence::finish(FinalSave save) {
  if (!started_) return {};
  dumps_.cancel();
  Status status = aof_.finish();
  update_state();
  if (!status) log::error("The AOF is not complete: {}", status.error().message);
  if (saves_at_end(save)) {
    // A member must be able to resume, or it could not vouch for what it has acknowledged.
    const bool keeps = drained_for_shutdown_ || !settings_.failover.peers.empty();
    status = dumps_.save(keeps ? Dumps::Expired::keep : Dumps::Expired::skip);
  }
  needs_.disk.file_worker.wait_until_idle();
  return save == FinalSave::never ? Status{} : status;
}

void Persistence::report(Info& info) {
  auto out = info.section(Section::persistence);
  dumps_.report(out, needs_.full_sync_running());
  out.gauge("rdb_last_load_keys_expired", keys_skipped_);
  out.gauge("rdb_last_load_keys_loaded", keys_loaded_);
  out.gauge("last_backup_time", unix_ms(last_backup_) / 1000);
  aof_.report(info);
}

void Persistence::reset_counters() {
  dumps_.reset_counters();
  aof_.reset_counters();
}

Status Persistence::reconfigure() {
  if (started_) aof_.reconfigure();
  update_state();
  return {};
}

}  // namespace mayfly
