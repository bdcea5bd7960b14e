#include "server/roles/roles.h"

#include <utility>

#include "commands/call.h"
#include "common/info.h"
#include "common/log.h"
#include "common/settings/config.h"
#include "primary/feeds.h"
#include "server/clients/admission.h"
#include "server/clients/blocking.h"
#include "server/clients/clients.h"
#include "server/failover/membership.h"
#include "server/node.h"
#include "server/persistence/persistence.h"
#include "server/roles/replication_report.h"
#include "store/keyspace.h"

namespace mayfly {

Roles::Roles(Node& node)
    : node_{node},
      primary_{node.keyspace(), node.services().effects},
      replica_{{node.services(), node.repl_log(), *this, node.environment().dialer,
                node.environment().file_worker, node.environment().folder}},
      failover_{node} {
  if (!node.settings().failover.peers.empty()) group_ = std::make_unique<Membership>(node);
}

Roles::~Roles() = default;

void Roles::start() {
  started_ = true;
  if (group_) {
    if (Status joined = group_->join(); !joined) node_.environment().stopped(std::move(joined));
    return;
  }
  if (const auto& primary = node_.settings().replication.replicaof) return demote(primary);
  promote();
  draining_ = true;
}

bool Roles::loading() const {
  return !started_ || draining_ || replica_.stage() == Replica::Stage::loading;
}

bool Roles::appears_primary() const {
  return started_ ? is_primary_ : !group_ && !node_.settings().replication.replicaof;
}

// Even after a restart the id is new: what was recovered may be less than a replica has.
void Roles::promote() {
  if (std::exchange(is_primary_, true)) return;
  replica_.follow(std::nullopt);
  node_.config().settings.replication.replicaof.reset();
  if (node_.repl_log().active()) node_.repl_log().branch();
  history_renamed();
  node_.services().effects.set_recording(true);
  log::notice("Now a primary, at offset {}", number_of(node_.repl_log().offset()));
}

void Roles::demote(std::optional<Address> primary, LinkPurpose purpose) {
  if (std::exchange(is_primary_, false)) {
    node_.services().effects.set_recording(false);
    node_.clients().close_those_with_held_replies();
    node_.blocking().unblock_all(
        "UNBLOCKED force unblock from blocking operation, instance state changed (master -> "
        "replica?)");
  }
  replica_.follow(std::move(primary), std::move(purpose));
}

RoleRestrictions Roles::assess(SteadyTime now) {
  RoleRestrictions restrictions;
  if (!is_primary_) {
    restrictions.write_refusal = kReadOnlyReplica;
    restrictions.stale = !node_.settings().replication.serve_stale_data &&
                         replica_.stage() != Replica::Stage::streaming;
  } else if (node_.persistence().condition().marks) {
    restrictions.held = kWrite | kMayReplicate;
  }
  return group_ ? group_->assess(now, restrictions) : restrictions;
}

std::optional<Offset> Roles::gate() {
  if (group_) return group_->gate();
  const auto& marks = node_.persistence().condition().marks;
  return marks ? marks->passed : node_.repl_log().offset();
}

void Roles::before_feeding() {
  if (group_) group_->note_appended();
}

void Roles::prepare_to_leave() {
  ask_for_acknowledgements();
  if (!group_ || !is_primary_) return;
  if (const Status begun = group_->hand_over({}); !begun) {
    log::notice("Leaving without a handover: {}", begun.error().message);
  }
}

void Roles::leave() {
  if (group_) group_->retire();
}

// A primary that has handed over stays until its heir has won, which may take its vote.
bool Roles::ready_to_leave() {
  if (group_ && group_->handing_over()) return false;
  bool level = true;
  node_.feeds().for_each([&](const Feed& feed) {
    if (feed.applied() && *feed.applied() < node_.repl_log().offset()) level = false;
  });
  return !is_primary_ || (level && gate() == node_.repl_log().offset()) ||
         node_.persistence().condition().aof_failing;
}

bool Roles::may_delete() const {
  return is_primary_ && (!group_ || group_->serving()) &&
         node_.admission().paused() == Pause::none && !node_.persistence().condition().aof_failing;
}

bool Roles::drain(UnixTime time, TimeBudget& budget) {
  return primary_.reaper().reap_all(time, budget);
}

std::optional<ReplicationState> Roles::replication_state() const {
  return node_.repl_log().active() ? std::optional{node_.repl_log().state()} : std::nullopt;
}

SteadyTime Roles::advance(SteadyTime now) {
  if (!started_) return kNever;
  const SteadyTime next = is_primary_ ? lead(now) : replica_.advance(now);
  node_.feeds().maintain(node_.clock().steady());
  return std::min(next, failover_.advance(now));
}

SteadyTime Roles::lead(SteadyTime now) {
  if (draining_) {
    TimeBudget budget{node_.clock()};
    draining_ = may_delete() && !drain(node_.clock().now(), budget);
    return now;
  }
  const SteadyTime next = may_delete() ? primary_.advance(now) : kNever;
  speak_to_replicas(now);
  return next;
}

// A PING would move the offset that a paused primary is waiting for its replicas to reach.
void Roles::speak_to_replicas(SteadyTime now) {
  ReplicationLog& repl_log = node_.repl_log();
  const auto period = node_.settings().replication.ping_period;
  const bool asked = std::exchange(acknowledgements_wanted_, false);
  if (node_.feeds().empty() || !repl_log.active()) {
    next_ping_ = now + period;
    return;
  }
  if (asked && !(group_ && group_->handing_over()) &&
      acknowledgements_asked_at_ != repl_log.offset()) {
    repl_log.append(encode_request({"REPLCONF", "GETACK", "*"}));
    acknowledgements_asked_at_ = repl_log.offset();
  }
  next_ping_ = std::min(next_ping_, now + period);
  if (now < next_ping_ || !may_delete()) return;
  next_ping_ = now + period;
  repl_log.append(encode_request({"PING"}));
}

bool Roles::may_replace(Offset cut) { return !group_ || group_->may_replace(cut); }

void Roles::history_ending() {
  node_.feeds().end_all("this node is taking a full sync");
  node_.persistence().history_ending();
}

void Roles::history_replaced() {
  if (group_ && node_.repl_log().state().term == Term{}) {
    // To go on would be to vote as if it still held what it has acknowledged.
    return node_.environment().stopped(Error{"the primary's snapshot did not load"});
  }
  if (group_) group_->history_replaced();
  node_.persistence().history_replaced();
}

void Roles::history_renamed() { node_.feeds().end_all("the stream has a new id"); }

bool Roles::congested() const {
  return node_.snapshots().congested() || node_.persistence().condition().congested;
}

std::optional<ReplicaHost::Acknowledgement> Roles::acknowledgement() {
  const auto& marks = node_.persistence().condition().marks;
  const auto held = group_ ? group_->acknowledgement() : node_.repl_log().offset();
  if (!held) return std::nullopt;
  return Acknowledgement{*held, marks ? std::optional{marks->synced} : std::nullopt};
}

void Roles::report(Info& info) {
  report_replication(node_, info);
  info.section(Section::failover).flag("failover_enabled", group_ != nullptr);
}

void Roles::reset_counters() { node_.feeds().counters() = {}; }

Status Roles::reconfigure() { return check_failover_settings(node_.settings()); }

}  // namespace mayfly
