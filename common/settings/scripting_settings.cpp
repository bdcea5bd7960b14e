#include "common/settings/scripting_settings.h"

#include "common/settings/bindings.h"

namespace mayfly {

using namespace setting;

void add_scripting_settings(SettingTable& table, ScriptingSettings& scripting) {
  table.area("Scripts and client-side caching");
  table.add({.name = "busy-reply-threshold",
             .alias = "lua-time-limit",
             .value = integer(scripting.busy_threshold_ms),
             .summary = "The milliseconds after which a running script can be killed, and other "
                        "clients get `BUSY`; 0 for never."});
  // cjson counts bytes in 32 bits, so no string may come near 2 GB.
  table.add({.name = "lua-memory-limit",
             .value = bytes(scripting.memory_limit, 1 << 20, 1 << 30),
             .summary = "The limit on Lua's heap, for scripts and for functions each, and on the "
                        "size of a script's reply."});
  table.add({.name = "tracking-table-max-keys",
             .value = integer(scripting.tracking_max_keys, 0, INT64_MAX),
             .summary = "How many keys `CLIENT TRACKING` remembers before it invalidates some to "
                        "make room; 0 is no limit."});
}

}  // namespace mayfly
