#include "tests/support/trio.h"

#include <stdexcept>

#include "tests/support/members.h"

namespace mayfly {
namespace {

Machine& after_leader(Cluster& cluster, std::size_t steps) {
  std::size_t index = 0;
  while (&cluster.machine(index) != cluster.leader()) ++index;
  return cluster.machine((index + steps) % cluster.size());
}

void await(Cluster& cluster, FunctionRef<bool()> condition, std::string complaint) {
  if (cluster.run_until(condition)) return;
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    Machine& machine = cluster.machine(i);
    if (machine.running()) complaint += '\n' + machine.run("INFO failover").text;
  }
  throw std::runtime_error{complaint};
}

}  // namespace

Trio::Trio(std::string flags)
    : cluster{{.members = 3, .flags = std::move(flags)}},
      first{*cluster.leader()},
      second{after_leader(cluster, 1)},
      third{after_leader(cluster, 2)} {}

Machine& Trio::settled() {
  const auto is_settled = [this] {
    return cluster.has_settled_group() && is_intact(first) && is_intact(second) && is_intact(third);
  };
  await(cluster, is_settled, "the group did not settle");
  cluster.advance(500ms);  // Until each has heard so of the others.
  return await_primary();
}

Machine& Trio::await_primary() {
  await(cluster, [this] { return cluster.leader() != nullptr; }, "no primary was elected");
  return *cluster.leader();
}

void Trio::stop(Machine& machine) {
  begin_shutdown(machine);
  await(cluster, [&] { return !machine.running(); }, "a member did not stop");
}

void Trio::hand_over(Machine& from, Machine& to) {
  from.run("FAILOVER TO " + to.host_and_port());
  await(cluster, [&] { return cluster.leader() == &to; }, "a handover failed");
  cluster.advance(200ms);
}

std::string Trio::value_of(std::string_view key) { return settled().run({"GET", key}).text; }

}  // namespace mayfly
