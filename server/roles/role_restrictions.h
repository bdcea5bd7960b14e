// What a node's role means for clients' commands.
#pragma once

#include <string_view>

#include "commands/command.h"

namespace mayfly {

inline constexpr std::string_view kReadOnlyReplica =
    "READONLY You can't write against a read only replica.";

struct RoleRestrictions {
  std::string_view write_refusal;
  std::string_view read_refusal;
  bool stale = false;     // Only commands with kStale may run.
  CommandFlags held = 0;  // The replies to commands with any of these wait for the gate.
};

}  // namespace mayfly
