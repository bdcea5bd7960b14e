// The table of mayflyctl's commands. Each is a file in tools/.
#include "ctl/cli/tool.h"

namespace mayfly::ctl {

using Maker = std::unique_ptr<Tool>();

Maker make_completion;

std::span<const ToolRow> tools() {
  static constexpr ToolRow kTools[] = {
      {"completion", make_completion, "Prints a script that makes bash complete these commands."},
  };
  return kTools;
}

}  // namespace mayfly::ctl
