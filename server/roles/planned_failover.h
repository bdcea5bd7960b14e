// FAILOVER outside a failover group: pause writes, let a replica catch up, and swap roles with it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/address.h"
#include "common/clock.h"
#include "common/result.h"

namespace mayfly {

class Node;

struct FailoverPlan {
  std::optional<Address> successor;  // If none is named, the first replica to catch up.
  SteadyTime deadline = kNever;
  bool force = false;  // At the deadline, hand over all the same.
};

class PlannedFailover {
 public:
  explicit PlannedFailover(Node& node) : node_{node} {}

  // The error is a whole error reply.
  Status begin(FailoverPlan plan);
  void abort(std::string_view why);

  bool under_way() const { return stage_ != Stage::none; }
  // As INFO's master_failover_state.
  std::string_view state() const;

  SteadyTime advance(SteadyTime now);

 private:
  enum class Stage : std::uint8_t { none, catching_up, handing_over };

  void end();

  Node& node_;
  Stage stage_ = Stage::none;
  FailoverPlan plan_;
};

}  // namespace mayfly
