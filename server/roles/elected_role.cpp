#include "server/roles/elected_role.h"

#include <utility>

#include "common/log.h"
#include "common/settings/settings.h"
#include "persistence/durable_offset.h"
#include "primary/feeds.h"
#include "primary/reply_gate.h"
#include "replication/election/exchange.h"
#include "replication/term_entry.h"
#include "server/group/membership.h"
#include "server/roles/roles.h"

namespace mayfly {

using namespace election;

namespace {

// Whether going from one to the other leaves the node's links as they are.
bool has_same_primary(const DesiredRole& a, const DesiredRole& b) {
  return a.role == b.role && a.term == b.term && a.primary == b.primary &&
         a.addresses == b.addresses;
}

}  // namespace

SteadyTime ElectedRole::advance(SteadyTime now) {
  if (!group_.joined()) return kNever;
  report_durability();
  report_progress(now);

  // A replica acknowledges in the role phase, and so has yet to pass on what the AOF has just
  // taken.
  const Offset durable = needs_.durable.offset();
  bool needs_turn = std::exchange(last_durable_, durable) != durable && !group_.leads();
  // A full sync that has destroyed the old data has to end before the role can change.
  if (!needs_.state.loading()) needs_turn |= take_desired_role();
  needs_turn |= group_.leads() && needs_.state.serves_as_primary() != group_.role().has_lease(now);
  group_.update_status(now);
  needs_turn |= pause_for_handover();
  needs_turn |= name_the_stream();
  report_roster();
  return needs_turn ? now : kNever;
}

void ElectedRole::report_durability() {
  const Durability durability = needs_.durable.durability();
  if (std::exchange(durability_, durability) == durability) return;
  group_.exchange().set_durability(durability);
  group_.wake_election();
}

// A primary makes no progress while replies wait behind a gate that does not move.
void ElectedRole::report_progress(SteadyTime now) {
  const auto offset = needs_.gate.open().offset();
  bool moving =
      std::exchange(last_gate_offset_, offset) != offset || offset == needs_.repl_log.offset();
  // Without the lease the gate is shut for want of others, who may need this leader to recover.
  moving |= group_.leads() && !needs_.state.serves_as_primary();
  // In quorum mode it may be shut until a member's full sync ends, however long that takes.
  needs_.feeds.for_each([&](const Feed& feed) {
    moving |= needs_.settings.failover.ack == ReplicationAck::quorum &&
              !feed.hello().member.empty() && !feed.applied();
  });
  moving &= !needs_.storage.aof_failing;
  if (moving) group_.exchange().progress(now);

  // A script stops all turns for as long as `busy-reply-threshold` allows, so the limit is raised
  // to cover that. But if turns are running and the gate or the AOF is stuck, the usual limit
  // applies.
  const Settings& settings = needs_.settings;
  const Milliseconds allowed{
      std::min<std::int64_t>(settings.scripting.busy_threshold_ms, INT32_MAX) +
      settings.failover.timeout_ms};
  if (moving) moved_at_ = now;
  const bool stuck = now >= moved_at_ + kStallLimit;
  const Milliseconds limit = stuck ? kStallLimit : std::max(kStallLimit, allowed);
  if (std::exchange(stall_limit_, limit) != limit) group_.exchange().set_stall_limit(limit);
}

void ElectedRole::report_roster() {
  const RosterVersion roster = needs_.gate.caught_up_roster();
  if (std::exchange(caught_up_roster_, roster) == roster) return;
  group_.exchange().roster_caught_up(roster);
  group_.wake_election();
}

bool ElectedRole::take_desired_role() {
  const DesiredRole desired = group_.exchange().desired_role();
  // A founder is the primary already, and nobody else can win its first term.
  const bool founds = group_.is_founding();
  if (founds && desired.role != ReplicationRole::primary) return false;
  DesiredRole before = group_.role();
  group_.set_role(desired);
  before.lease_end = desired.lease_end;  // A renewal is no news.
  if (before == desired) return false;

  if (founds) {
    become_leader(desired.term, desired.identity);
  } else if (!has_same_primary(before, desired)) {
    // Links, feeds and held replies belong to one term, so even a re-elected primary is demoted
    // first.
    if (before.role == ReplicationRole::primary) log::warning("No longer the primary");
    needs_.gate.end_term();
    needs_.feeds.end_all("the group's primary is changing");
    const bool follows = desired.role == ReplicationRole::replica && !desired.addresses.empty();
    needs_.roles.demote(
        follows ? std::optional{desired.addresses.front()} : std::nullopt,
        {.member = group_.group().own_name(), .run = group_.run(), .term = desired.term});
    if (desired.role == ReplicationRole::primary) become_leader(desired.term, desired.identity);
  }
  needs_.gate.apply(desired);
  return true;
}

// As in Raft, a new leader opens its term with an entry, and nothing is committed before that is.
void ElectedRole::become_leader(Term term, Identity identity) {
  log::notice("Elected for term {}", number_of(term));
  ReplicationLog& repl_log = needs_.repl_log;
  repl_log.activate();
  needs_.roles.promote();
  open_term(repl_log, term, identity);
  needs_.gate.start_term([&group = group_] { return group.lease_end(); });
  group_.appended(repl_log.end());
  group_.wake_election();
}

// A group that was upgraded from a release without ids draws one in the middle of a term.
bool ElectedRole::name_the_stream() {
  const Identity identity = group_.role().identity;
  if (!group_.leads() || needs_.repl_log.state().identity == identity) return false;
  if (!needs_.state.may_delete()) return false;  // Nothing may be appended now.
  append_identity(needs_.repl_log, identity);
  return true;
}

// Writers stay paused until the successor is known, so that those who are then refused find it at
// once.
bool ElectedRole::pause_for_handover() {
  const std::uint64_t handover = group_.role().pause;
  const bool wanted = handover != 0 || group_.handing_over() || group_.is_founding();
  wanted ? needs_.pauses.pause(PauseReason::failover, Pause::writes)
         : needs_.pauses.unpause(PauseReason::failover);
  const bool changed = std::exchange(paused_, wanted) != wanted;
  // The election is told only once a whole turn has run under the pause, and no reply is held.
  const bool released =
      last_gate_offset_ == needs_.repl_log.offset() || !needs_.state.serves_as_primary();
  if (handover != 0 && !changed && released) group_.exchange().paused(handover);
  return changed;
}

}  // namespace mayfly
