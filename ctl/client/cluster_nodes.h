// The reply to CLUSTER NODES, from mayfly or from Redis.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ctl/client/connection.h"
#include "store/slot.h"

namespace mayfly::ctl {

struct ListedNode {
  std::string id;
  Address address;
  bool has_address;  // Redis also lists nodes that it has lost, or has yet to greet.
  bool is_replica;
  SlotSet slots;
  bool has_open_slot = false;  // It is migrating or importing one.
};

// `asked` is the node that gave the reply.
Result<std::vector<ListedNode>> parse_cluster_nodes(std::string_view reply, const Address& asked);
Result<std::vector<ListedNode>> cluster_nodes_of(NodeConnection& node);

}  // namespace mayfly::ctl
