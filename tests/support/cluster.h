// Whole nodes in one thread, on a simulated clock, network and disk. Time moves only when told to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/machine.h"
#include "tests/support/network.h"

namespace mayfly {

class Cluster {
 public:
  struct Options {
    int replicas = 0;
    bool chained = false;  // Each replica follows the one before it.
    int members = 0;       // Of a failover group, in place of a primary and replicas.
    int groups = 1;  // Of that many members each. Functions about "the group" need there to be one.
    std::string flags;  // For every node, such as "--maxmemory 1mb".
    std::uint64_t seed = 1;
  };

  // Returns with every replica in step.
  explicit Cluster(const Options& options);
  Cluster() : Cluster{Options{}} {}

  // These keep their names when roles change.
  Machine& primary() { return machine(0); }
  Machine& replica(std::size_t index) { return machine(index + 1); }
  Machine& machine(std::size_t index) { return *machines_.at(index); }
  std::size_t size() const { return machines_.size(); }
  // Starts one more, with the cluster's flags and then these.
  Machine& add(std::string_view flags = {});
  // Starts one more, whose `failover-peers` names itself and those machines.
  Machine& add_newcomer(std::initializer_list<const Machine*> members);

  // Of a group: the member that holds the lease, if any, and whether all others are in step with
  // it.
  Machine* leader();
  bool has_settled_group();

  // Runs all that can happen with no time passing.
  void settle() { advance(0ns); }
  void advance(Duration by);
  // Moves time until the condition holds, and says whether it came to.
  [[nodiscard]] bool run_until(FunctionRef<bool()> condition, Duration patience = 30s);
  // Whether the machine is streaming, and has all of the other's stream.
  static bool in_step(Machine& follower, Machine& leader);
  // Moves time until the follower is in step, and says whether it came to be.
  [[nodiscard]] bool catches_up(Machine& follower, Machine& leader);

  // Holds back all between it and the other nodes, until `heal`. Clients still reach it.
  void cut_link(Machine& machine);
  void cut_one_way(Machine& from, Machine& to);
  // Ends every cut, and settles.
  void heal();
  // Resets its connections with other nodes, which may make them again.
  void break_link(Machine& machine) { network_.reset_connections(machine.address().host); }
  // Kills it if it is running, starts it, and waits until it has loaded or given up.
  void restart(Machine& machine, std::string_view more_flags = {});

  Timeline& timeline() { return timeline_; }
  Network& network() { return network_; }

 private:
  void form_groups(std::size_t groups, std::size_t members);
  bool has_settled(std::size_t first, std::size_t count);

  std::string flags_;
  Timeline timeline_;
  Network network_{timeline_};
  std::vector<std::unique_ptr<Machine>> machines_;
};

}  // namespace mayfly
