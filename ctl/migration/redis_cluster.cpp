#include "ctl/migration/redis_cluster.h"

#include "ctl/client/cluster_nodes.h"

namespace mayfly::ctl {

Result<RedisLayout> RedisLayout::of(NodeConnection& node) {
  const auto nodes = cluster_nodes_of(node);
  if (!nodes) return nodes.error();
  RedisLayout layout;
  for (const ListedNode& listed : *nodes) {
    layout.has_open_slot |= listed.has_open_slot;
    if (listed.slots.any()) layout.owners.emplace(listed.id, listed.slots);
    if (listed.has_address) layout.nodes.push_back({listed.address, listed.slots});
  }
  return layout;
}

Status check_owners(NodeConnection& node, const SlotOwners& expected) {
  const auto layout = RedisLayout::of(node);
  if (!layout) return layout.error();
  if (layout->has_open_slot) return node.failure("a slot is being migrated within FROM's cluster");
  if (layout->owners == expected) return {};
  return node.failure("slots of FROM's cluster have changed hands, by a failover or a migration");
}

}  // namespace mayfly::ctl
