#include "tests/support/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <stdexcept>

#include "replication/replication_log.h"
#include "server/group/membership.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

Address address_of(std::size_t index) {
  return {fmt::format("10.{}.0.{}", index / 250, index % 250 + 1), 6379};
}

}  // namespace

Cluster::Cluster(const Options& options) : flags_{options.flags}, timeline_{options.seed} {
  if (options.members > 0) {
    form_groups(static_cast<std::size_t>(options.groups),
                static_cast<std::size_t>(options.members));
    return;
  }
  add();
  for (int i = 0; i < options.replicas; ++i) {
    Machine& source = options.chained ? *machines_.back() : primary();
    Machine& added = add("--replicaof " + source.host_and_port());
    if (!catches_up(added, source)) throw std::runtime_error{"a replica did not get in step"};
  }
  settle();
}

void Cluster::form_groups(std::size_t groups, std::size_t members) {
  while (size() < groups * members) {
    const std::size_t first = size() / members * members;
    std::string peers;
    for (std::size_t i = first; i < first + members; ++i) peers += ' ' + address_of(i).text();
    add(fmt::format("--failover-peers '{}' --failover-self {}", peers.substr(1),
                    address_of(size()).text()));
  }
  for (std::size_t first = 0; first < size(); first += members) {
    if (!run_until([&] { return has_settled(first, members); }))
      throw std::runtime_error{"the group did not form"};
  }
  advance(500ms);  // Until each knows that the others have recovered.
}

Machine* Cluster::leader() {
  for (const auto& machine : machines_) {
    if (machine->running() && machine->node().role().serves_as_primary()) return machine.get();
  }
  return nullptr;
}

bool Cluster::has_settled_group() { return has_settled(0, size()); }

bool Cluster::has_settled(std::size_t first, std::size_t count) {
  const auto members = std::span{machines_}.subspan(first, count);
  const auto leading = std::ranges::find_if(members, [](const auto& machine) {
    return machine->running() && machine->node().role().serves_as_primary();
  });
  return leading != members.end() && std::ranges::all_of(members, [&](const auto& machine) {
           return machine == *leading || (machine->running() && in_step(*machine, **leading));
         });
}

Machine& Cluster::add(std::string_view flags) {
  machines_.push_back(std::make_unique<Machine>(timeline_, network_, address_of(size()),
                                                "--repl-diskless-sync-delay 0 " + flags_));
  restart(*machines_.back(), flags);
  return *machines_.back();
}

Machine& Cluster::add_newcomer(std::initializer_list<const Machine*> members) {
  const std::string own = address_of(size()).text();
  std::string peers = own;
  for (const Machine* member : members) peers += ' ' + member->address().text();
  return add(fmt::format("--failover-peers '{}' --failover-self {}", peers, own));
}

void Cluster::advance(Duration by) {
  timeline_.run_until([] { return false; }, timeline_.now() + by);
}

bool Cluster::run_until(FunctionRef<bool()> condition, Duration patience) {
  return timeline_.run_until(condition, timeline_.now() + patience);
}

bool Cluster::in_step(Machine& follower, Machine& leader) {
  const ReplicationState& held = follower.node().repl_log().state();
  const ReplicationState& all = leader.node().repl_log().state();
  return follower.node().components().replica.stage() == Replica::Stage::streaming &&
         held.id == all.id && held.offset == all.offset;
}

bool Cluster::catches_up(Machine& follower, Machine& leader) {
  return run_until([&] { return in_step(follower, leader); });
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
  if (!run_until([&] { return !machine.running() || !machine.node().role().loading(); })) {
    throw std::runtime_error{"a node did not finish loading"};
  }
  settle();
}

}  // namespace mayfly
