// Saves a node's settings and users to the files that it started from.
#pragma once

#include <string>
#include <string_view>

#include "common/result.h"

namespace mayfly {

class Node;

// Each is atomic, and keeps the file's permissions. It waits for the disk, as SAVE does.
Status replace_config_file(const std::string& file, std::string_view text);
Status rewrite_config_file(Node& node);

}  // namespace mayfly
