#include "tests/sim/group_auditor.h"

#include "replication/replication_log.h"
#include "server/group/membership.h"
#include "server/node.h"
#include "server/roles/role_state.h"
#include "tests/disks/memory_folder.h"
#include "tests/sim/seeds.h"
#include "tests/support/members.h"

namespace mayfly {

void GroupAuditor::inspect(Cluster& cluster) {
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    Machine& machine = cluster.machine(i);
    if (!has_joined(machine)) continue;
    inspect_acknowledgements(machine);
    if (machine.node().role().is_primary()) inspect_primary(cluster, machine);
  }
}

void GroupAuditor::inspect_primary(Cluster& cluster, Machine& machine) {
  const ReplicationState& stream = machine.node().repl_log().state();
  const Reign reign{stream.identity.incarnation, stream.term};
  last_led_[&machine] = reign;
  const auto [known, is_new] = primaries_.try_emplace(reign, stream.id);
  if (known->second != stream.id) violated("term {} has two primaries", number_of(stream.term));
  if (!is_new) return;
  led_[&machine].insert(reign);

  const election::Roster roster = status_of(machine).roster;
  std::size_t recorded = 0;
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    Machine& voter = cluster.machine(i);
    const auto id = roster.find(voter.address().text());
    if (!id || !roster.votes(*id)) continue;
    const auto ballot = election::read_ballot(voter.folder());
    if (excused_.contains(&voter) || (ballot && *ballot && (*ballot)->term >= stream.term))
      ++recorded;
  }
  if (recorded < roster.majority()) {
    violated("term {} began before a majority had saved it", number_of(stream.term));
  }
}

// A member that starts intact must hold all that it acknowledged before.
void GroupAuditor::inspect_acknowledgements(Machine& machine) {
  const Membership& group = machine.node().components().group;
  Acknowledged& acknowledged = acknowledged_[&machine];
  const LogPosition end = reported_end_of(machine);
  if (std::exchange(acknowledged.run, group.run()) != group.run()) {
    if (is_intact(machine) && end < acknowledged.position) {
      violated("{} acknowledged offset {}, and came back intact with {}", machine.address().host,
               number_of(acknowledged.position.offset), number_of(end.offset));
    }
    acknowledged.position = {};
  }
  const bool follows = group.role().role == election::ReplicationRole::replica;
  if (follows && end.term == group.role().term && end.identity == group.role().identity) {
    acknowledged.position = end;
  }
}

}  // namespace mayfly
