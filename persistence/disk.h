// A node's folder, and the threads that wait for it so that the keyspace thread need not.
#pragma once

#include "common/folder.h"
#include "common/worker.h"

namespace mayfly {

struct Disk {
  Folder& folder;
  Worker& file_worker;  // Reads and writes snapshots, and does the AOF's slow housekeeping.
  Worker& aof_worker;   // Appends to the AOF, which replies may be waiting for.
};

}  // namespace mayfly
