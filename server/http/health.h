// Whether a node is fit for traffic, and for which kind.
#pragma once

#include <cstdint>
#include <string_view>

namespace mayfly {

class Membership;
class Replica;
class RoleState;
class Shutdown;

struct Health {
  enum class Serves : std::uint8_t { nothing, as_primary, as_replica };

  Serves serves;
  std::string_view state;  // A few fixed words, which anyone may see.
  // A member of a group may serve, and yet be unable to take over. See election::Fault.
  bool has_fault = false;

  bool ready() const { return serves != Serves::nothing && !has_fault; }
};

Health health_of(const RoleState& role, const Replica& replica, const Shutdown& shutdown,
                 const Membership& group);

}  // namespace mayfly
