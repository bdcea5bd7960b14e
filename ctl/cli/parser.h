// Reads a tool's command line into its options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctl/cli/tool.h"

namespace mayfly::ctl {

// Returns nothing if the tool should now run, or else the outcome to exit with, as after --help.
std::optional<Outcome> parse_arguments(const ToolRow& tool, const Options& options,
                                       std::vector<std::string> arguments);

}  // namespace mayfly::ctl
