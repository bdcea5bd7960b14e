#include "tests/support/cluster.h"

#include <fmt/format.h>

#include <stdexcept>

#include "replication/stream.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {

Cluster::Cluster(const Options& options) : flags_{options.flags}, timeline_{options.seed} {
  add();
  for (int i = 0; i < options.replicas; ++i) {
    Machine& source = options.chained ? *machines_.back() : primary();
    Machine& added = add("--replicaof " + source.host_and_port());
    if (!run_until([&] { return in_step(added, source); })) {
      throw std::runtime_error{"a replica did not get in step"};
    }
  }
  settle();
}

Machine& Cluster::add(std::string_view flags) {
  Address address{fmt::format("10.0.0.{}", size() + 1), 6379};
  machines_.push_back(std::make_unique<Machine>(timeline_, network_, std::move(address),
                                                "--repl-diskless-sync-delay 0 " + flags_));
  restart(*machines_.back(), flags);
  return *machines_.back();
}

void Cluster::advance(Duration by) {
  timeline_.run_until([] { return false; }, timeline_.now() + by);
}

bool Cluster::run_until(FunctionRef<bool()> condition, Duration patience) {
  return timeline_.run_until(condition, timeline_.now() + patience);
}

bool Cluster::in_step(Machine& follower, Machine& leader) {
  const StreamState& held = follower.node().stream().state();
  const StreamState& all = leader.node().stream().state();
  return follower.node().roles().replica().stage() == Replica::Stage::streaming &&
         held.id == all.id && held.offset == all.offset;
}

void Cluster::cut_link(Machine& machine) {
  for (const auto& other : machines_) {
    cut_one_way(machine, *other);
    cut_one_way(*other, machine);
  }
}

void Cluster::cut_one_way(Machine& from, Machine& to) {
  network_.cut(from.address().host, to.address().host);
}

void Cluster::heal() {
  network_.heal();
  settle();
}

void Cluster::restart(Machine& machine, std::string_view more_flags) {
  machine.start(more_flags);
  if (!run_until([&] { return !machine.running() || !machine.node().roles().loading(); })) {
    throw std::runtime_error{"a node did not finish loading"};
  }
  settle();
}

}  // namespace mayfly
