// What `doctor` looks for, and what it says to do about each thing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ctl/doctor/observation.h"

namespace mayfly::ctl {

struct Finding {
  enum class Severity : std::uint8_t { problem, advice };

  std::string what;
  std::string remedy;
  std::string_view setting{};  // The one to change, if any helps.
  Severity severity = Severity::problem;
  std::string_view check{};
  std::vector<std::string> nodes{};
};

// Problems come first. Nodes of which the same is true share one finding.
std::vector<Finding> diagnose(std::span<const Observation> nodes);

}  // namespace mayfly::ctl
