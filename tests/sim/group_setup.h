// The kind of failover group that a seed simulates.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "common/clock.h"

namespace mayfly {

// What a member is sure to keep.
enum class Storage : std::uint8_t { nothing, through_a_kill, through_a_power_cut };

struct GroupSetup {
  static constexpr Milliseconds kTimeout = 400ms;
  // Far below the default, so that a few seconds of faults can exceed it.
  static constexpr Milliseconds kMaxLoss = 300ms;

  explicit GroupSetup(std::uint64_t seed)
      : members{seed % 8 == 0 ? 5 : 3},
        quorum{seed % 5 > 1},
        storage{static_cast<Storage>(seed % 3)},
        begins_with_force{members == 3 && seed % 7 == 0} {}

  // Three members and two more machines, any of which may be added or removed.
  static GroupSetup with_member_changes(std::uint64_t seed) {
    GroupSetup setup{seed};
    setup.members = 3;
    setup.spares = 2;
    setup.begins_with_force = false;
    return setup;
  }

  std::string flags() const {
    constexpr std::string_view kStorage[] = {"no --save '3600 1'", "yes",
                                             "yes --appendfsync always"};
    return fmt::format(
        "--replication-ack {} --failover-max-loss {} --repl-backlog-size 16kb --appendonly {}",
        quorum ? "quorum" : "async", kMaxLoss.count(), kStorage[static_cast<int>(storage)]);
  }

  int members;  // At first, and at the least.
  int spares = 0;
  bool quorum;
  Storage storage;
  bool begins_with_force;
};

}  // namespace mayfly
