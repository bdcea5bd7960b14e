// Leaves the version, the cause and the stack in the log when the process dies: by a fatal signal,
// a failed allocation or an exception that nobody catches.
#pragma once

#include <string>

namespace mayfly {

// Call it once, on the keyspace thread. `logfile` is empty for standard output. The process still
// dies by its signal, so core dumps and sanitizers work as before.
void report_crashes_to(const std::string& logfile);

}  // namespace mayfly
