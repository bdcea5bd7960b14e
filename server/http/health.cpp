#include "server/http/health.h"

#include "replica/replica.h"
#include "server/roles/role_state.h"
#include "server/roles/shutdown.h"

namespace mayfly {

Health health_of(const RoleState& role, const Replica& replica, const Shutdown& shutdown) {
  using enum Health::Serves;
  if (shutdown.under_way()) return {nothing, "shutting down"};
  if (role.loading()) return {nothing, "loading"};
  if (role.serves_as_primary()) return {as_primary, "primary"};
  if (role.is_primary()) return {nothing, "primary without a lease"};
  const bool linked = replica.stage() == Replica::Stage::streaming;
  return linked ? Health{as_replica, "replica"} : Health{nothing, "replica without a primary"};
}

}  // namespace mayfly
