// What INFO says of the process as a whole: its identity, its CPU time and its rate of commands.
#pragma once

#include <cstdint>

#include "common/part.h"

namespace mayfly {

class Node;

class ProcessReport final : public Part {
 public:
  explicit ProcessReport(Node& node);

  SteadyTime advance(SteadyTime now) override;
  void report(Info& info) override;
  void reset_counters() override;
  Status reconfigure() override;

 private:
  struct Sample {
    SteadyTime time;
    std::uint64_t commands = 0;
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
  };

  Node& node_;
  SteadyTime started_;
  Sample older_;
  Sample newer_;
};

}  // namespace mayfly
