// What tests ask of a failover group's members, and do to their disks.
#pragma once

#include <string>
#include <string_view>

#include "common/position.h"
#include "replication/election/status.h"
#include "tests/support/cluster.h"

namespace mayfly {

// Whether it is running, and has loaded what it had stored.
bool has_joined(Machine& machine);
// These are as of the election's last step. The machine must have joined.
election::GroupStatus status_of(Machine& machine);
LogPosition reported_end_of(Machine& machine);
bool is_intact(Machine& machine);

// As by SIGTERM. It does not wait.
void begin_shutdown(Machine& machine);

// Empty if there is no such file.
std::string read_file(Machine& machine, const std::string& name);
void write_file(Machine& machine, const std::string& name, std::string_view bytes);

// Leaves a machine that is not running with its ballot, this dump, and nothing else.
void replace_data(Machine& machine, std::string_view dump);

// A dump with the one key `foreign`, of a stream that had got as far as `end`.
std::string dump_ending_at(LogPosition end);

// Writes enough, and removes it again, to overflow a backlog of 16 KB. It does not wait.
void flood_backlog(Client& client);

}  // namespace mayfly
