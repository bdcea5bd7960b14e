// What `doctor` reads from a node before it judges it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/result.h"
#include "ctl/client/member_health.h"
#include "ctl/client/node_info.h"

namespace mayfly::ctl {

struct Topology;

struct Observation {
  struct Key {
    std::int64_t db;
    std::string name;  // Safe to print.
    std::string type;
    std::uint64_t bytes;
  };

  struct Avalanche {
    std::uint64_t keys;
    std::chrono::seconds starts_in;
    std::chrono::seconds lasts;
  };

  std::string node;
  std::string failure{};  // Why it could not be read, in which case the rest is empty.
  NodeInfo info{};
  double stream_bytes_per_second = 0;
  // How far its clock is ahead of this machine's, and by how much that may be wrong.
  Milliseconds clock_ahead{};
  Milliseconds clock_doubt{};
  bool active_defrag = false;
  std::int64_t ttl_jitter_percent = 0;
  std::int64_t min_replicas_to_write = 0;
  bool foreign = false;  // Whether it is a Redis or Valkey, of which only `info` is read.

  // Only for a member of a failover group.
  SharedSetup setup{};
  std::map<std::string, std::string> failed_logins{};  // Why it cannot log in to each other member.

  // Only a primary's keys are surveyed.
  double survey_coverage = 1;
  std::vector<Key> largest{};
  std::optional<Avalanche> avalanche{};
};

// Gives an observation of each node, in the same order, and then of any Redis or Valkey that
// follows a member of a group. Measuring the rate of writes makes the call last at least `sample`.
std::vector<Observation> observe(const Topology& topology, Milliseconds sample);

}  // namespace mayfly::ctl
