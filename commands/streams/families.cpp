#include "commands/streams/families.h"

#include "commands/command_table.h"
#include "commands/families.h"

namespace mayfly {

void add_stream_commands(CommandTable& table) {
  using namespace streams;
  table.add("stream", adding_commands());
  table.add("stream", removal_commands());
  table.add("stream", reading_commands());
  table.add("stream", group_commands());
  table.add("stream", pending_commands());
  table.add("stream", info_commands());
}

}  // namespace mayfly
