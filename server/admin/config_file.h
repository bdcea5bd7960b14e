// Saves a node's settings to the file that it started from.
#pragma once

#include "common/result.h"

namespace mayfly {

struct Config;

// Atomic, and keeps the file's permissions. It waits for the disk, as SAVE does.
Status rewrite_config_file(const Config& config);

}  // namespace mayfly
