// Proves that two snapshots, of the old server and of its copy, hold the same data.
#pragma once

#include <cstdint>

#include "ctl/migration/source.h"

namespace mayfly::ctl {

// Gives the number of keys. An error names the first few that differ.
Result<std::uint64_t> verify_copy(const SnapshotFile& original, const SnapshotFile& copy,
                                  Attend attend);

}  // namespace mayfly::ctl
