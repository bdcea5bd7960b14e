#include "server/roles/roles.h"

#include <utility>

#include "common/log.h"
#include "primary/feeds.h"
#include "primary/replica_pings.h"
#include "primary/reply_gate.h"
#include "replica/read_only.h"
#include "replication/term_entry.h"
#include "server/clients/clients.h"
#include "server/group/group_settings.h"
#include "server/group/membership.h"

namespace mayfly {

using Stage = RoleState::Stage;

void Roles::start() {
  state_.stage_ = Stage::running;
  if (needs_.group.is_member()) return;
  if (configured_primary()) return demote(configured_primary());
  promote();
  state_.stage_ = Stage::draining;
}

// The id is new even after a restart, since what was recovered may be less than a replica has.
void Roles::promote() {
  if (std::exchange(state_.is_primary_, true)) return;
  state_.lacks_lease_ = needs_.group.is_member();
  needs_.replica.follow(std::nullopt);
  configure_primary(std::nullopt);
  if (needs_.repl_log.active()) needs_.repl_log.branch();
  // Writes outside a group are not the group's, and must not outrank those that are.
  if (!needs_.group.is_member() && needs_.repl_log.state().term != Term{}) {
    log::warning(
        "This data comes from a failover group, and this node is in none. If it joins that "
        "group again, the group's data will replace it");
    open_term(needs_.repl_log, Term{}, Identity{});
  }
  needs_.feeds.end_all("the stream has a new id");
  needs_.effects.set_recording(true);
  needs_.gate.set_primary(true);
  log::notice("Now a primary, at offset {}", number_of(needs_.repl_log.offset()));
}

void Roles::demote(std::optional<Address> primary, LinkPurpose purpose) {
  if (std::exchange(state_.is_primary_, false)) {
    needs_.effects.set_recording(false);
    needs_.gate.set_primary(false);
    needs_.clients.close_those_with_held_replies();
    for (const Task& task : on_demotion_) task();
  }
  needs_.replica.follow(std::move(primary), std::move(purpose));
}

const std::optional<Address>& Roles::configured_primary() const {
  return needs_.settings.replication.replicaof;
}

void Roles::configure_primary(std::optional<Address> primary) {
  needs_.settings.replication.replicaof = std::move(primary);
}

RoleRestrictions Roles::check_restrictions(SteadyTime now) {
  const Membership& group = needs_.group;
  // A founder has no rival, and its writes are paused until it has the lease.
  state_.lacks_lease_ = group.is_member() && !group.is_founding() && !group.has_lease(now);
  if (state_.serves_as_primary()) return {};

  const bool streaming = needs_.replica.stage() == Replica::Stage::streaming;
  RoleRestrictions restrictions{
      .write_refusal = kReadOnlyReplica,
      .stale = !state_.is_primary() && !streaming && !needs_.settings.replication.serve_stale_data};
  if (!group.joined()) return restrictions;
  restrictions.write_refusal = group.write_refusal();
  // What it holds may be out of date, or may be writes that the next primary will never have.
  const bool in_quorum_mode = needs_.settings.failover.ack == ReplicationAck::quorum;
  if ((in_quorum_mode && !streaming) || group.is_outside_roster()) {
    restrictions.read_refusal = group.read_refusal();
  }
  return restrictions;
}

// A replica may have feeds too, for the replicas that are chained to it.
SteadyTime Roles::advance(SteadyTime now) {
  if (state_.stage() == Stage::starting) return kNever;
  const SteadyTime next = state_.is_primary() ? advance_primary(now) : needs_.replica.advance(now);
  needs_.feeds.maintain(needs_.clock.steady());
  return next;
}

SteadyTime Roles::advance_primary(SteadyTime now) {
  const bool may_delete = state_.may_delete();
  if (state_.stage() == Stage::draining) {
    TimeBudget budget{needs_.clock};
    if (!may_delete || state_.drain(needs_.clock.now(), budget)) state_.stage_ = Stage::running;
    return now;
  }
  const SteadyTime next = may_delete ? needs_.primary.advance(now) : kNever;
  needs_.pings.advance(now, {.pings = may_delete, .requests = !needs_.group.handing_over()});
  return next;
}

Status Roles::reconfigure() { return check_failover_settings(needs_.settings); }

}  // namespace mayfly
