#include "tests/sim/group_faults.h"

#include <utility>

#include "replica/replica.h"
#include "server/group/membership.h"
#include "server/node.h"
#include "server/roles/role_state.h"
#include "server/roles/shutdown.h"
#include "tests/sim/seeds.h"
#include "tests/support/members.h"

namespace mayfly {
namespace {

bool is_loading_a_sync(Machine& machine) {
  return machine.running() &&
         machine.node().components().replica.stage() == Replica::Stage::loading;
}

}  // namespace

GroupFaults::GroupFaults(Cluster& cluster, const GroupSetup& setup, FaultCoverage& coverage,
                         Hooks hooks)
    : cluster_{cluster},
      setup_{setup},
      coverage_{coverage},
      hooks_{std::move(hooks)},
      timeline_{cluster.timeline()},
      random_{timeline_.random()} {}

Machine& GroupFaults::any() { return cluster_.machine(random_.below(cluster_.size())); }

Machine& GroupFaults::any_primary() {
  for (int tries = 0; tries < 12; ++tries) {
    Machine& machine = any();
    if (machine.running() && machine.node().role().is_primary()) return machine;
  }
  return any();
}

void GroupFaults::inject() {
  if (setup_.spares > 0 && random_.chance(0.45)) return change_members();
  Machine& machine = random_.chance(0.4) ? any_primary() : any();
  const auto draw = random_.below(40);
  if (draw < 9) return disturb_network(machine);
  if (draw < 14) return disturb_machine(machine);
  if (draw < 19) return crash(machine);
  if (draw < 23) return operate(machine);
  if (draw == 23) return swap_disk(machine);
  if (draw == 24) return refuse_links();
  if (draw == 25) return stop_in_a_load(any());
  if (draw == 26) return stop_after_a_vote();
  if (draw == 27) return stop_after_an_acknowledgement();
  draw < 30 ? cluster_.heal() : revive();
}

void GroupFaults::disturb_network(Machine& machine) {
  const auto draw = random_.below(5);
  if (draw < 2) return cluster_.cut_link(machine);
  if (draw < 4) return cluster_.cut_one_way(machine, any());
  cluster_.break_link(machine);
}

void GroupFaults::disturb_machine(Machine& machine) {
  switch (random_.below(6)) {
    case 0:
      return machine.set_frozen(true);
    case 1:
      return machine.set_busy(true);
    case 2:
      return machine.set_disk_full(true);
    case 3:
      if (wrong_clock_ == nullptr && random_.chance(0.5)) {
        wrong_clock_ = &machine;
        machine.clock().jump_wall(random_.chance(0.7) ? 1h : -1h);
      }
      machine.clock().jump_wall(timeline_.up_to(2s) - 1s);
      return machine.clock().set_drift(random_.fraction() * 0.1 - 0.05);
    default:
      machine.file_worker().set_lag(timeline_.up_to(50ms));
      machine.ballot_worker().set_lag(timeline_.up_to(50ms));
      return machine.aof_worker().set_lag(timeline_.up_to(50ms));
  }
}

void GroupFaults::operate(Machine& machine) {
  constexpr std::string_view kLines[] = {"FAILOVER",     "FAILOVER", "SHUTDOWN SAVE",
                                         "BGREWRITEAOF", "BGSAVE",   "ACL SETUSER odd on"};
  const auto draw = random_.below(std::size(kLines) + 1);
  if (draw == std::size(kLines)) return flood_backlog(operator_at(any_primary()));
  // A stop that falls in a full sync cannot save, so it is for `stop_in_a_load` to make.
  if (kLines[draw] == "SHUTDOWN SAVE" && setup_.storage == Storage::nothing &&
      !(is_intact(machine) && cluster_.has_settled_group()) && !may_lose_data(machine)) {
    return;
  }
  tell(machine, kLines[draw]);
}

void GroupFaults::crash(Machine& machine) {
  if (!machine.running()) return start(machine);
  const bool wipes = random_.chance(0.4);
  const bool cuts_power = random_.chance(0.5);
  const Storage needed = cuts_power ? Storage::through_a_power_cut : Storage::through_a_kill;
  if ((wipes || setup_.storage < needed) && !may_lose_data(machine)) return;
  cuts_power ? machine.cut_power() : machine.kill();
  if (wipes) machine.wipe_disk();
  if (random_.chance(0.7)) start(machine);
}

// The member comes back with an old backup of its own, or with a dump of another group that has a
// later incarnation, term and offset than this one.
void GroupFaults::swap_disk(Machine& machine) {
  backups_.try_emplace(&machine, read_file(machine, "dump.rdb"));
  if (!may_lose_data(machine)) return;
  machine.kill();
  if (random_.chance(0.3)) machine.wipe_disk();
  const LogPosition far{Term{90}, Offset{1 << 30}, {GroupId{7}, Incarnation{1ULL << 60}}};
  const bool foreign = random_.chance(0.6);
  replace_data(machine, foreign ? dump_ending_at(far) : backups_[&machine]);
  coverage_.foreign_disks += foreign ? 1 : 0;
  start(machine);
}

// The election's links stay up, so the primary keeps its lease and takes writes alone.
void GroupFaults::refuse_links() {
  has_refused_links_ = true;
  Machine& primary = any_primary();
  tell(primary, "ACL SETUSER default -psync");
  tell(primary, "CLIENT KILL TYPE replica");
  for (auto writes = random_.below(14); writes > 0; --writes) {
    cluster_.advance(200ms);
    hooks_.write(primary);
  }
  if (random_.chance(0.5)) cluster_.cut_link(primary);
  if (random_.chance(0.5)) crash(primary);
}

void GroupFaults::stop_in_a_load(Machine& machine) {
  Machine* primary = cluster_.leader();
  if (primary == nullptr || primary == &machine || !has_joined(machine)) return;
  machine.file_worker().set_lag(100ms);
  tell(machine, "BGSAVE");
  cluster_.advance(300ms);
  hooks_.write(*primary);
  cluster_.advance(50ms);
  cluster_.cut_link(machine);
  cluster_.break_link(machine);
  flood_backlog(operator_at(*primary));
  cluster_.advance(100ms);
  cluster_.heal();
  if (!cluster_.run_until([&] { return is_loading_a_sync(machine); }, 1500ms)) return;
  ++coverage_.stops_in_a_load;
  if (random_.chance(0.3)) return crash(machine);
  if (setup_.storage == Storage::nothing && !may_lose_data(machine)) return;
  begin_shutdown(machine);
  if (cluster_.run_until([&] { return !machine.running(); }, 200ms)) start(machine);
}

void GroupFaults::stop_after_a_vote() {
  Machine* primary = cluster_.leader();
  if (primary == nullptr) return;
  Machine& voter = any();
  const Term term = primary->node().repl_log().state().term;
  voter.ballot_worker().set_lag(100ms);
  cluster_.cut_link(*primary);
  const auto is_over = [&] {
    Machine& other = any();
    return other.running() && other.node().repl_log().state().term > term;
  };
  const auto has_voted = [&] { return has_joined(voter) && status_of(voter).term > term; };
  if (!(random_.chance(0.5) ? cluster_.run_until(has_voted, 1s)
                            : cluster_.run_until(is_over, 1s))) {
    return;
  }
  ++coverage_.stops_after_a_vote;
  crash(voter);
}

void GroupFaults::stop_after_an_acknowledgement() {
  Machine* primary = cluster_.leader();
  Machine& replica = any();
  if (primary == nullptr || primary == &replica || !has_joined(replica)) return;
  replica.aof_worker().set_lag(50ms);
  const LogPosition before = reported_end_of(replica);
  hooks_.write(*primary);
  const auto has_acknowledged = [&] {
    return has_joined(replica) && reported_end_of(replica) > before;
  };
  if (!cluster_.run_until(has_acknowledged, 300ms)) return;
  ++coverage_.stops_after_an_acknowledgement;
  crash(replica);
  if (random_.chance(0.5)) cluster_.cut_link(*primary);
}

void GroupFaults::force_an_election() {
  Machine& behind = *cluster_.leader();
  begin_shutdown(behind);
  const auto await = [&](FunctionRef<bool()> condition, std::string_view what) {
    if (!cluster_.run_until(condition, 10s)) violated("before or after FORCE, {}", what);
  };
  await([&] { return !behind.running() && cluster_.leader() != nullptr; }, "no handover ended");
  // With one handover or none, the forced election reuses a term.
  for (auto handovers = random_.below(3); handovers > 0; --handovers) {
    cluster_.advance(200ms);
    Machine* old = cluster_.leader();
    if (old != nullptr) tell(*old, "FAILOVER");
    await([&] { return cluster_.leader() != old && cluster_.leader() != nullptr; },
          "FAILOVER failed");
  }
  Machine& absent = *cluster_.leader();
  flood_backlog(operator_at(absent));
  cluster_.advance(100ms);
  absent.set_frozen(true);
  unrecovered_.insert(&absent);
  for (std::size_t i = 0; i < cluster_.size(); ++i) {
    Machine& other = cluster_.machine(i);
    if (&other == &absent) continue;
    other.kill();
    if (&other != &behind) {
      hooks_.lost_data(other);
      other.wipe_disk();
    }
    start(other);
  }
  cluster_.advance(1s);
  tell(behind, "ELECTION FORCE");
  await([&] { return has_joined(behind) && status_of(behind).primary.has_value(); }, "nobody led");
  ++coverage_.forced_elections;
  cluster_.advance(100ms);
}

// Changes come in bursts, as fast as the primary will take them, and a fault may follow at once.
void GroupFaults::change_members() {
  if (random_.chance(0.5)) {
    revive();
    static_cast<void>(cluster_.run_until([this] { return cluster_.leader() != nullptr; }, 1s));
  }
  Machine& primary = any_primary();
  if (random_.chance(0.3)) cluster_.cut_one_way(primary, any());
  for (auto left = 1 + random_.below(4); left > 0 && has_joined(primary); --left) {
    const election::Roster roster = status_of(primary).roster;
    const std::string name = any().address().text();
    const auto member = roster.find(name);
    const bool can_go =
        member && (!roster.votes(*member) || std::cmp_greater(roster.voters(), setup_.members));
    if (member && !can_go) continue;
    // It is not sent as a command, which could be delayed until it took the voters below three.
    Membership& group = primary.node().components().group;
    const Address address = *Address::parse(name);
    static_cast<void>(member ? group.remove_member(address) : group.add_member(address));
    hooks_.write(primary);
    cluster_.advance(timeline_.up_to(random_.chance(0.4) ? 2ms : 250ms));
  }
  if (!has_joined(primary) || status_of(primary).roster_settled || random_.chance(0.4)) return;
  ++coverage_.faults_in_a_change;
  random_.chance(0.5) ? cluster_.cut_link(primary) : crash(random_.chance(0.6) ? primary : any());
}

void GroupFaults::mend() {
  revive();
  Machine* primary = cluster_.leader();
  for (std::size_t i = 0; i < cluster_.size() && primary != nullptr && setup_.spares > 0; ++i) {
    tell(*primary, "ELECTION ADD " + cluster_.machine(i).address().text());
  }
}

void GroupFaults::revive() {
  for (std::size_t i = 0; i < cluster_.size(); ++i) {
    Machine& machine = cluster_.machine(i);
    machine.set_disk_full(false);
    machine.running() ? machine.set_frozen(false) : start(machine);
    if (has_refused_links_) tell(machine, "ACL SETUSER default +@all");
  }
  cluster_.heal();
}

bool GroupFaults::may_lose_data(Machine& machine) {
  // A member has recovered once it is intact and in step with a primary.
  Machine* primary = cluster_.leader();
  std::erase_if(unrecovered_, [primary](Machine* other) {
    return primary != nullptr && is_intact(*other) &&
           !other->node().components().shutdown.under_way() &&
           other->node().repl_log().state().id == primary->node().repl_log().state().id &&
           status_of(*other).primary.has_value();
  });
  if (!unrecovered_.contains(&machine) &&
      std::cmp_greater_equal(unrecovered_.size(), setup_.members / 2))
    return false;
  unrecovered_.insert(&machine);
  ++coverage_.data_losses;
  hooks_.lost_data(machine);
  return true;
}

void GroupFaults::tell(Machine& machine, std::string_view line) { operator_at(machine).send(line); }

Client& GroupFaults::operator_at(Machine& machine) {
  return operators_.emplace_back(timeline_, cluster_.network(), machine.address());
}

void GroupFaults::start(Machine& machine) {
  // A disk that fills during a start may end it.
  if (!machine.failure().empty() && !machine.failure().ends_with("No space left on device")) {
    violated("a node stopped: {}", machine.failure());
  }
  machine.set_disk_full(false);
  machine.start();
}

}  // namespace mayfly
