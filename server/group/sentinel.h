// The SENTINEL queries. Every member of a group plays both a data node and a Sentinel.
#pragma once

namespace mayfly {

class CommandTable;

void add_sentinel_commands(CommandTable& table);

}  // namespace mayfly
