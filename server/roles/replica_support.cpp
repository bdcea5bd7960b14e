#include "server/roles/replica_support.h"

#include "persistence/durable_offset.h"
#include "persistence/persistence.h"
#include "persistence/set_aside.h"
#include "primary/feeds.h"
#include "server/group/membership.h"
#include "server/roles/role_state.h"

namespace mayfly {

bool ReplicaSupport::may_replace(Offset cut) {
  return !needs_.group.is_member() || needs_.group.may_replace(cut);
}

bool ReplicaSupport::prepare_to_replace(const ReplicationState& incoming) {
  return needs_.set_aside.prepare_to_replace(
      incoming,
      needs_.group.is_member() ? needs_.group.end_of_own_term_at_primary() : std::nullopt);
}

void ReplicaSupport::history_ending() {
  needs_.role.stage_ = RoleState::Stage::full_sync;
  needs_.feeds.end_all("this node is taking a full sync");
  needs_.persistence.history_ending();
}

void ReplicaSupport::history_replaced() {
  needs_.role.stage_ = RoleState::Stage::running;
  // A member whose load failed has no term. If it went on, it would vote as if it still held what
  // it has acknowledged.
  if (needs_.group.is_member() && needs_.repl_log.state().term == Term{}) {
    return needs_.stop_node(Error{"the primary's snapshot did not load"});
  }
  needs_.durable.start_over();
  needs_.persistence.history_replaced();
}

void ReplicaSupport::history_renamed() { needs_.feeds.end_all("the stream has a new id"); }

bool ReplicaSupport::congested() const {
  return needs_.snapshots.congested() || needs_.persistence.state().congested;
}

std::optional<ReplicaHost::Acknowledgement> ReplicaSupport::acknowledgement() {
  const auto& aof = needs_.persistence.state().aof;
  const auto held =
      needs_.group.is_member() ? needs_.group.acknowledgement() : needs_.repl_log.offset();
  if (!held) return std::nullopt;
  return Acknowledgement{*held, aof ? std::optional{aof->synced} : std::nullopt};
}

}  // namespace mayfly
