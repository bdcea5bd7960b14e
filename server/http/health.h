// Whether a node is fit for traffic, and for which kind.
#pragma once

#include <cstdint>
#include <string_view>

namespace mayfly {

class Replica;
class RoleState;
class Shutdown;

struct Health {
  enum class Serves : std::uint8_t { nothing, as_primary, as_replica };

  Serves serves;
  std::string_view state;  // A few fixed words, which anyone may see.

  bool ready() const { return serves != Serves::nothing; }
};

Health health_of(const RoleState& role, const Replica& replica, const Shutdown& shutdown);

}  // namespace mayfly
