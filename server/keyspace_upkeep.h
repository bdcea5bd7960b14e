// Gives the keyspace and its snapshots their slices, and reports on keys and memory.
#pragma once

#include <cstddef>

#include "common/part.h"

namespace mayfly {

class Node;

class KeyspaceUpkeep final : public Part {
 public:
  explicit KeyspaceUpkeep(Node& node) : node_{node} {}

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;
  Status reconfigure() override;

 private:
  void report_memory(Info& info);

  Node& node_;
  SteadyTime next_maintenance_{};
  std::size_t peak_memory_ = 0;
};

}  // namespace mayfly
