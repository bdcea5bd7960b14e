// The families of commands that need no connection, so that clients and the replication stream can
// both run them.
#pragma once

namespace mayfly {

class CommandTable;

// Strings, bits, keys, expiry, and COMMAND.
void add_basic_commands(CommandTable& table);
// Hashes, lists, sets, sorted sets, and SORT.
void add_collection_commands(CommandTable& table);
// GEOADD and the other commands on geospatial indexes.
void add_geo_commands(CommandTable& table);
// Streams and their consumer groups.
void add_stream_commands(CommandTable& table);
// SELECT, MULTI and its kin, PUBLISH, and PING.
void add_executor_commands(CommandTable& table);

}  // namespace mayfly
