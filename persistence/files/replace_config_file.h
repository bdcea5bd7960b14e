// Saves a configuration file or an ACL file over the old one.
#pragma once

#include <string>
#include <string_view>

#include "common/result.h"

namespace mayfly {

// It is atomic, and keeps the file's permissions. It waits for the disk, as SAVE does.
Status replace_config_file(const std::string& file, std::string_view text);

}  // namespace mayfly
