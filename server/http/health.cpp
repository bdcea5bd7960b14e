#include "server/http/health.h"

#include "replica/replica.h"
#include "server/group/membership.h"
#include "server/roles/role_state.h"
#include "server/roles/shutdown.h"

namespace mayfly {

namespace {

using enum Health::Serves;

Health health_of_role(const RoleState& role, const Replica& replica, const Shutdown& shutdown) {
  if (shutdown.under_way()) return {nothing, "shutting down"};
  if (role.loading()) return {nothing, "loading"};
  if (role.serves_as_primary()) return {as_primary, "primary"};
  if (role.is_primary()) return {nothing, "primary without a lease"};
  const bool linked = replica.stage() == Replica::Stage::streaming;
  return linked ? Health{as_replica, "replica"} : Health{nothing, "replica without a primary"};
}

}  // namespace

Health health_of(const RoleState& role, const Replica& replica, const Shutdown& shutdown,
                 const Membership& group) {
  using election::Fault;
  if (group.is_outside_roster()) return {nothing, "not a member"};
  const Health health = health_of_role(role, replica, shutdown);
  if (health.serves == nothing || !group.joined()) return health;
  const election::Faults faults = group.status().members[group.status().self].faults;
  if (faults.none()) return health;
  // Other faults matter only at the next failover, so traffic should go on coming.
  const bool useless =
      faults.has(health.serves == as_primary ? Fault::cannot_write : Fault::behind);
  return {useless ? nothing : health.serves, faults.names().front(), true};
}

}  // namespace mayfly
