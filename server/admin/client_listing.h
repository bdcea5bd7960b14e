// A session as one line of CLIENT LIST.
#pragma once

#include <string>

namespace mayfly {

class Session;

// Without a line break.
std::string describe(Session& session);

}  // namespace mayfly
