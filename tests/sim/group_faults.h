// The faults and operators' commands that befall a simulated failover group. They stop short of
// what voids its promises: a majority that has lost data, or more than one wrong clock.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <set>

#include "tests/sim/group_setup.h"
#include "tests/support/cluster.h"

namespace mayfly {

// How often the faults reached the cases that they aim at.
struct FaultCoverage {
  std::uint64_t data_losses = 0;
  std::uint64_t stops_in_a_load = 0;
  std::uint64_t stops_after_a_vote = 0;
  std::uint64_t stops_after_an_acknowledgement = 0;
  std::uint64_t foreign_disks = 0;
  std::uint64_t forced_elections = 0;
  std::uint64_t faults_in_a_change = 0;
};

class GroupFaults {
 public:
  struct Hooks {
    std::function<void(Machine&)> write;      // Has a client send that member a write.
    std::function<void(Machine&)> lost_data;  // That member is about to lose what it holds.
  };

  GroupFaults(Cluster& cluster, const GroupSetup& setup, FaultCoverage& coverage, Hooks hooks);

  // Time may pass in these.
  void inject();
  // Leaves a member frozen that holds later terms, and more data, than those that were forced.
  void force_an_election();
  // Starts, thaws, reconnects and adds every machine, and ends the refusals and disk errors.
  void mend();

  Machine& any();
  // Perhaps a deposed one that has yet to hear of it.
  Machine& any_primary();

 private:
  void disturb_network(Machine& machine);
  void disturb_machine(Machine& machine);
  void operate(Machine& machine);
  void crash(Machine& machine);
  void swap_disk(Machine& machine);
  void refuse_links();
  void stop_in_a_load(Machine& machine);
  void stop_after_a_vote();
  void stop_after_an_acknowledgement();
  void change_members();
  void revive();

  // Returns false, and changes nothing, if too many members have lost data already.
  bool may_lose_data(Machine& machine);
  void tell(Machine& machine, std::string_view line);
  Client& operator_at(Machine& machine);
  static void start(Machine& machine);

  Cluster& cluster_;
  const GroupSetup& setup_;
  FaultCoverage& coverage_;
  Hooks hooks_;
  Timeline& timeline_;
  Random& random_;
  std::list<Client> operators_;
  std::set<Machine*> unrecovered_;  // Those that lost data and have not recovered.
  std::map<Machine*, std::string> backups_;
  Machine* wrong_clock_ = nullptr;
  bool has_refused_links_ = false;
};

}  // namespace mayfly
