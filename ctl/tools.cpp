// The table of mayflyctl's commands. Each is a file in tools/.
#include "ctl/cli/tool.h"

namespace mayfly::ctl {

using Maker = std::unique_ptr<Tool>();

Maker make_completion;
Maker make_verify;
Maker make_simulate;
Maker make_drill;
Maker make_doctor;

std::span<const ToolRow> tools() {
  static constexpr ToolRow kTools[] = {
      {"completion", make_completion, "Prints a script that makes bash complete these commands."},
      {"verify", make_verify, "Checks that the replicas hold exactly what the primary does."},
      {"simulate", make_simulate,
       "Replays a trace, and plots each policy's misses against memory."},
      {"drill", make_drill, "Breaks a failover group under load, and checks its promises."},
      {"doctor", make_doctor, "Says what is wrong with a group, and which settings to change."},
  };
  return kTools;
}

}  // namespace mayfly::ctl
