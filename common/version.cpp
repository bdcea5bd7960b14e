#include "common/version.h"

namespace mayfly {

std::string_view mayfly_version() { return MAYFLY_VERSION; }

}  // namespace mayfly
