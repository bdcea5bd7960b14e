#include "server/persistence/storage.h"

#include "common/log.h"
#include "common/settings/settings.h"
#include "server/node.h"
#include "server/persistence/recovery.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"

namespace mayfly {

std::unique_ptr<Persistence> make_persistence(Node& node) {
  return std::make_unique<Storage>(node);
}

Storage::Storage(Node& node)
    : node_{node},
      journal_{std::make_shared<LazyJournal>(node.environment().journal_store)},
      dumps_{node, [this] { refresh(); }},
      aof_{node, journal_, [this] { refresh(); }} {
  refresh();
}

Storage::~Storage() = default;

SteadyTime Storage::advance(SteadyTime now) {
  if (stage_ != Stage::running) return stage_ == Stage::loading && load() ? now : kNever;
  const SteadyTime next = std::min(dumps_.advance(now), aof_.advance(now));
  refresh();
  return next;
}

bool Storage::load() {
  if (!recovery_) recovery_ = std::make_unique<Recovery>(node_, journal_);
  const bool busy = recovery_->advance();
  progress_ = {recovery_->bytes_loaded(), recovery_->bytes_total()};
  if (!recovery_->ended()) return busy;

  const auto recovery = std::move(recovery_);
  if (!recovery->status()) {
    stage_ = Stage::failed;
    node_.environment().stopped(recovery->status());
    return false;
  }
  stage_ = Stage::running;
  if (recovery->found().dump) recovered_ = Recovered::dump;
  if (recovery->found().generation) recovered_ = Recovered::aof;
  keys_loaded_ = node_.keyspace().size();
  keys_skipped_ = recovery->keys_skipped();
  dumps_.start();
  aof_.start(recovery->found().generation);
  refresh();
  node_.roles().start();
  return true;
}

void Storage::refresh() {
  aof_.describe(condition_);
  if (condition_.refusal.empty()) condition_.refusal = dumps_.refusal();
}

void Storage::history_ending() {
  aof_.history_ending();
  refresh();
}

void Storage::history_replaced() {
  dumps_.data_replaced();
  aof_.history_replaced();
}

bool Storage::saves_at_end(FinalSave save) const {
  const bool configured = !node_.settings().persistence.save.empty();
  return (save == FinalSave::always || (save == FinalSave::if_configured && configured)) &&
         node_.roles().may_cut();
}

// The last dump is drained here, while the node may still delete and its replicas can still hear of
// it. They can then resume from that dump.
void Storage::prepare_to_finish(FinalSave save) {
  drained_for_shutdown_ = saves_at_end(save) && node_.roles().may_delete();
  const UnixTime asked_at = node_.clock().now();
  for (bool drained = !drained_for_shutdown_; !drained;) {
    TimeBudget budget{node_.clock()};
    drained = node_.roles().drain(asked_at, budget);
  }
}

Status Storage::finish(FinalSave save) {
  if (stage_ != Stage::running) return {};
  dumps_.cancel();
  Status status = aof_.finish();
  refresh();
  if (!status) log::error("The AOF is not complete: {}", status.error().message);
  stored_all_ = status && condition_.marks && condition_.marks->synced == node_.repl_log().offset();
  if (saves_at_end(save)) {
    // A member must be able to resume, or it could not vouch for what it has acknowledged.
    const bool keeps = drained_for_shutdown_ || !node_.settings().failover.peers.empty();
    status = dumps_.save(keeps ? Dumps::Expired::keep : Dumps::Expired::skip);
    stored_all_ = static_cast<bool>(status);
  }
  node_.environment().file_worker.wait_until_idle();
  return save == FinalSave::never ? Status{} : status;
}

void Storage::report(Info& info) {
  auto out = info.section(Section::persistence);
  dumps_.report(out);
  out.gauge("rdb_last_load_keys_expired", keys_skipped_);
  out.gauge("rdb_last_load_keys_loaded", keys_loaded_);
  aof_.report(info);
}

void Storage::reset_counters() {
  dumps_.reset_counters();
  aof_.reset_counters();
}

Status Storage::reconfigure() {
  if (stage_ == Stage::running) aof_.reconfigure();
  refresh();
  return {};
}

}  // namespace mayfly
