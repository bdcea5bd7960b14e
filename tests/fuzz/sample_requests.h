// Plausible requests for every command, made from the syntax in its row.
#pragma once

#include <string>

#include "commands/command.h"
#include "common/random.h"

namespace mayfly::fuzz {

// An inline request, mostly on the keys of `kEveryType`.
std::string sample_request(const Command& command, Random& random);

}  // namespace mayfly::fuzz
