#include "replica/replica.h"

#include <algorithm>

#include "commands/call.h"
#include "commands/executor.h"
#include "common/log.h"
#include "common/numbers.h"
#include "common/settings/settings.h"
#include "persistence/snapshot_load.h"
#include "replica/applier.h"
#include "replica/link.h"
#include "replica/snapshot_download.h"
#include "replication/replication_log.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr std::size_t kMaxUnapplied = std::size_t{1} << 20;

}  // namespace

Replica::Replica(const Parts& parts) : parts_{parts} {}

Replica::~Replica() = default;

void Replica::follow(std::optional<Address> primary, LinkPurpose purpose) {
  drop_link(primary ? "following another primary" : "leaving it");
  primary_ = std::move(primary);
  purpose_ = std::move(purpose);
  back_off_ = BackOff{!purpose_.member.empty()};
  next_attempt_ = {};
  stuck_at_.reset();
  last_failure_.clear();
  if (primary_) log::notice("Following {}", primary_->text());
}

bool Replica::drop_link(std::string_view why, Setback setback) {
  if (!link_) return false;
  const SteadyTime now = parts_.services.clock.steady();
  if (why != last_failure_) log::warning("The link to {} is down: {}", primary_->text(), why);
  last_failure_ = why;
  if (applier_) down_since_ = now;
  if (applier_) back_off_.streamed_for(now - connected_at_);
  const Milliseconds wait = back_off_.after(setback);
  next_attempt_ = now + wait;
  if (wait > 1s) {
    const auto pause =
        fmt::format("To spare the primary, attempts are now {} s apart{}", wait / 1s,
                    purpose_.member.empty() ? "; repeat REPLICAOF to try at once" : "");
    log::warning("{}", pause);
    last_failure_ += ". " + pause;
  }
  purpose_.hands_over = false;
  applier_.reset();
  download_.reset();
  link_.reset();
  return true;
}

bool Replica::refuse(std::string_view why, std::string_view remedy) {
  return drop_link(fmt::format("{}. {}", why, remedy), Setback::unusable_data);
}

SteadyTime Replica::advance(SteadyTime now) {
  TimeBudget budget{parts_.services.clock};
  if (!link_ && !load_ && primary_ && now >= next_attempt_) connect();
  bool busy = load_ && load(budget);
  if (link_) busy |= serve_link(now);
  if (busy) return now;
  return link_ || load_ || !primary_ ? kNever : next_attempt_;
}

Replica::Stage Replica::stage() const {
  if (load_) return Stage::loading;
  if (applier_) return Stage::streaming;
  if (!link_) return Stage::waiting;
  return accepted() ? Stage::downloading : Stage::connecting;
}

bool Replica::accepted() const { return link_ && link_->outcome(); }

bool Replica::is_sparing_primary() const {
  return !link_ && next_attempt_ > parts_.services.clock.steady() + 1s;
}

std::optional<SteadyTime> Replica::last_heard() const {
  return link_ ? std::optional{link_->connection().heard()} : std::nullopt;
}

std::uint64_t Replica::sync_bytes_done() const {
  if (load_) return load_->bytes_loaded();
  return download_ ? download_->bytes_received() : 0;
}

std::uint64_t Replica::sync_memory() const {
  if (load_) return loading_memory_;
  return download_ ? download_->memory() : 0;
}

void Replica::connect() {
  const ReplicationLog& repl_log = parts_.repl_log;
  Handshake handshake{parts_.services.settings, purpose_,
                      repl_log.active() ? &repl_log.state() : nullptr};
  link_ = std::make_unique<Link>(parts_.dialer, parts_.services.clock, *primary_,
                                 login_request(parts_.services.settings), std::move(handshake));
  connected_at_ = parts_.services.clock.steady();
}

bool Replica::serve_link(SteadyTime now) {
  if (stage() == Stage::downloading) {
    if (link_->outcome()->full_sync) {
      if (download()) return true;
    } else {
      start_streaming();
    }
  }
  TimeBudget budget{parts_.services.clock};
  const bool busy = applier_ && apply(budget);
  if (!link_) return false;

  OutgoingConnection& connection = link_->connection();
  // What arrived before a break is still worth applying or loading.
  const bool finishing = busy || (download_ && download_->received_all());
  if (connection.broken() && !finishing) return drop_link(std::string{*connection.broken()});
  if (now - connection.heard() > parts_.services.settings.replication.timeout) {
    return drop_link("it was silent for repl-timeout");
  }
  // The acknowledgement is queued before the flush, so that it leaves in this turn.
  acknowledge(now);
  const bool backed_up = applier_ && applier_->unapplied() > kMaxUnapplied && applier_->held_up();
  connection.set_reading(!load_ && !backed_up && (!download_ || download_->wants_input()));
  connection.flush();
  return busy;
}

bool Replica::download() {
  if (!download_) {
    const auto header = link_->connection().take_line();
    if (!header) return false;
    auto started = SnapshotDownload::start(header->substr(1), parts_.worker, parts_.folder,
                                           parts_.services.keyspace);
    if (!started) return drop_link(started.error().message);
    download_ = std::move(*started);
  }
  ByteBuffer& input = link_->connection().input();
  const std::size_t unread = input.size();
  download_->take(input);
  bytes_received_ += unread - input.size();
  if (!download_->ended()) return false;
  if (!download_->status()) {
    return refuse("its snapshot is unusable: " + download_->status().error().message,
                  "Remove what this names from the primary, or give this node what it lacks");
  }
  if (!parts_.host.may_replace(link_->outcome()->offset)) {
    return refuse("its snapshot is behind what this member has acknowledged",
                  "If those writes may go, restart this member with an empty `dir`");
  }
  ReplicationState incoming = download_->stream().value_or(ReplicationState{});
  incoming.id = link_->outcome()->id;
  incoming.offset = link_->outcome()->offset;
  if (!parts_.host.prepare_to_replace(incoming)) return false;
  start_load();
  return true;
}

// The old data is given up only now that all of the snapshot has been checked, so a sync that fails
// midway costs nothing.
void Replica::start_load() {
  snapshot_size_ = download_->bytes_received();
  loading_memory_ = download_->memory();
  log::notice("Loading a snapshot of {} from the primary", human_bytes(snapshot_size_));
  loading_cut_ = *link_->outcome();
  // The log's readers go first, because it cannot be reset under them. It then takes an id of its
  // own, so that nobody resumes from a keyspace that is partly loaded.
  parts_.host.history_ending();
  parts_.repl_log.reset({});
  parts_.repl_log.disown_history();
  Keyspace& keyspace = parts_.services.keyspace;
  const bool lazily = parts_.services.settings.lazyfree.replica_flush;
  keyspace.flush_all(lazily ? Freeing::lazily : Freeing::at_once);
  load_ = std::make_unique<SnapshotLoad>(keyspace, parts_.worker, blocks_of(download_->file()),
                                         std::nullopt);
  download_.reset();
}

bool Replica::load(TimeBudget& budget) {
  if (load_->advance(budget)) return true;
  if (!load_->ended()) return false;
  const Status status = load_->status();
  const ReplicationState recorded = load_->metadata().stream.value_or(ReplicationState{});
  load_.reset();
  if (status) {
    parts_.repl_log.reset({.id = loading_cut_.id,
                           .offset = loading_cut_.offset,
                           .term = recorded.term,
                           .db = recorded.db,
                           .identity = recorded.identity});
    // Loading tells no observer, and may have brought a watched key into being.
    const Services& services = parts_.services;
    for (const DbIndex db : services.keyspace.in_use()) services.executor.watches().replaced(db);
    if (link_) start_streaming();
  } else {
    parts_.services.keyspace.flush_all(Freeing::lazily);
    log::error("The primary's snapshot did not load: {}", status.error().message);
    refuse("its snapshot did not load", "The log has the cause");
  }
  parts_.host.history_replaced();
  return true;
}

void Replica::start_streaming() {
  const std::string& id = link_->outcome()->id;
  if (!id.empty() && id != parts_.repl_log.state().id) {
    parts_.repl_log.branch(id);
    parts_.host.history_renamed();
  }
  applier_ = std::make_unique<Applier>(parts_.services, parts_.repl_log, digest_listener_);
  acknowledged_.reset();
  if (stuck_at_ == parts_.repl_log.offset()) return;  // It will fail again: do not log it twice.
  last_failure_.clear();
  log::notice("In step with {} at offset {}", primary_->text(),
              number_of(parts_.repl_log.offset()));
}

bool Replica::apply(TimeBudget& budget) {
  ByteBuffer& input = link_->connection().input();
  bytes_received_ += input.size();
  applier_->receive(input.view());
  input.clear();
  const bool busy = applier_->advance(budget, parts_.host.congested());
  if (applier_->status()) return busy;
  // A command that is unknown changed nothing, and the replica stays at its offset. One that failed
  // shows that the data is wrong, which only a full sync can mend.
  if (applier_->diverged()) {
    parts_.repl_log.disown_history();
    parts_.host.history_renamed();
  }
  stuck_at_ = parts_.repl_log.offset();
  refuse(applier_->status().error().message,
         "Stop the primary's clients from sending that, or give this node what it lacks");
  return false;
}

// A member acknowledges whatever is new, since replies may be waiting for it. Other replicas do so
// ten times a second while they advance, so that over a slow link they are not taken for dead, and
// otherwise each second and when asked. An answer that the AOF had not caught up with is followed
// by another.
void Replica::acknowledge(SteadyTime now) {
  if (!accepted()) return;
  const auto held = applier_ ? parts_.host.acknowledgement() : std::nullopt;
  const bool asked = applier_ && applier_->take_ack_request();
  const bool reports_progress = !purpose_.member.empty() || now >= acknowledged_at_ + 100ms;
  const bool news = held && (!acknowledged_ || held->synced != acknowledged_->synced ||
                             (reports_progress && held != acknowledged_));
  if (!asked && !news && now < acknowledged_at_ + 1s) return;
  acknowledged_at_ = now;
  // With nothing to acknowledge, a bare line break keeps the primary from timing the link out.
  if (!held) return link_->connection().send("\n");
  acknowledged_ = held;
  const NumberText applied{number_of(held->applied)};
  link_->connection().send(held->synced ? encode_request({"REPLCONF", "ACK", applied, "FACK",
                                                          NumberText{number_of(*held->synced)}})
                                        : encode_request({"REPLCONF", "ACK", applied}));
}

}  // namespace mayfly
