// What INFO says of the process as a whole: its identity, its CPU time and its rate of commands.
#pragma once

#include <cstdint>
#include <string>

#include "common/part.h"

namespace mayfly {

struct ClientCounters;
struct Config;
class Meter;
class Replica;

class ProcessReport final : public Part {
 public:
  ProcessReport(const Config& config, const Clock& clock, Meter& meter,
                const ClientCounters& traffic, const Replica& replica, std::string run_id);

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
    std::uint64_t bytes_to_replicas = 0;
    std::uint64_t bytes_from_primary = 0;
    std::uint64_t turns = 0;
  };

  std::uint64_t bytes_from_primary() const;

  const Config& config_;
  const Clock& clock_;
  Meter& meter_;
  const ClientCounters& traffic_;
  const Replica& replica_;
  std::uint64_t received_at_reset_ = 0;
  std::string run_id_;
  SteadyTime started_;
  std::uint64_t turns_ = 0;
  Sample older_;
  Sample newer_;
};

}  // namespace mayfly
