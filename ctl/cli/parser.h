// Reads a tool's command line into its options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctl/cli/tool.h"

namespace mayfly::ctl {

// Nothing if the tool should now run; otherwise how the program ends, as after printing --help.
std::optional<Outcome> parse_arguments(const ToolRow& tool, const Options& options,
                                       std::vector<std::string> arguments);

}  // namespace mayfly::ctl
