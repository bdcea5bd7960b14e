#include "common/check.h"

#include <cstdlib>

#include "common/log.h"

namespace mayfly {

void invariant_broken(const char* condition, const char* file, int line) {
  log::error("Broken invariant at {}:{}: {}", file, line, condition);
  log::flush();
  std::abort();
}

}  // namespace mayfly
