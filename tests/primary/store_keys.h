// Fills a node with numbered strings, for the tests of expiry, eviction and namespaces.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "tests/support/machine.h"

namespace mayfly {

inline const std::string kValue(200, 'x');

// Sets the keys PREFIX0 and on to `kValue`, with SET's `options`. Gives how many were refused.
inline int store(Machine& machine, std::string_view prefix, int count,
                 std::string_view options = "") {
  int refused = 0;
  for (int i = 0; i < count; ++i) {
    refused += machine.run(fmt::format("SET {}{} {} {}", prefix, i, kValue, options)).is_error();
  }
  return refused;
}

}  // namespace mayfly
