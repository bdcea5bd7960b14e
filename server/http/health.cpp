#include "server/http/health.h"

#include "server/failover/membership.h"
#include "server/node.h"
#include "server/roles/roles.h"
#include "server/shutdown.h"

namespace mayfly {

Health health_of(Node& node) {
  using enum Health::Serves;
  Roles& roles = node.roles();
  if (node.shutdown().under_way()) return {nothing, "shutting down"};
  if (roles.loading()) return {nothing, "loading"};
  if (roles.is_primary()) {
    const bool fenced = roles.group() != nullptr && !roles.group()->serving();
    return fenced ? Health{nothing, "primary without a lease"} : Health{as_primary, "primary"};
  }
  const bool linked = roles.replica().stage() == Replica::Stage::streaming;
  return linked ? Health{as_replica, "replica"} : Health{nothing, "replica without a primary"};
}

}  // namespace mayfly
