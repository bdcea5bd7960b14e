// A simulated group of three, whose members are named for the roles in which they begin.
#pragma once

#include <string>
#include <string_view>

#include "tests/support/cluster.h"

namespace mayfly {

struct Trio {
  explicit Trio(std::string flags = {});

  // Each throws if it does not come about. `settled` waits for all three, and for them to be
  // intact.
  Machine& settled();
  Machine& await_primary();
  void stop(Machine& machine);  // As by SIGTERM.
  void hand_over(Machine& from, Machine& to);

  // What the primary has for the key once the group has settled.
  std::string value_of(std::string_view key);

  Cluster cluster;
  Machine& first;  // The first primary.
  Machine& second;
  Machine& third;
};

}  // namespace mayfly
