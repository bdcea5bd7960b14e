#include "ctl/cluster/groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/numbers.h"
#include "common/text.h"
#include "ctl/client/cluster_nodes.h"

namespace mayfly::ctl {
namespace {

using cluster::ShardId;

// A shard as the seed's group knows it.
struct ListedShard {
  ShardId id;
  std::int64_t slots;
  std::vector<Address> members;
};

// The parts of each `cluster_shardN` line.
std::map<ShardId, NodeInfo> shard_lines(const NodeInfo& info) {
  constexpr std::string_view kPrefix = "cluster_shard";
  std::map<ShardId, NodeInfo> lines;
  for (const auto& [name, value] : info.fields()) {
    const auto id =
        name.starts_with(kPrefix) ? parse_integer(name.substr(kPrefix.size())) : std::nullopt;
    if (id) lines[static_cast<ShardId>(*id)] = info.parts(name);
  }
  return lines;
}

ShardId shard_of(const NodeInfo& info) {
  return static_cast<ShardId>(info.integer("cluster_shard").value_or(0));
}

// mayfly lists each primary before its replicas.
std::vector<std::vector<Address>> members_by_shard(const std::vector<ListedNode>& nodes) {
  std::vector<std::vector<Address>> shards;
  for (const ListedNode& node : nodes) {
    if (!node.is_replica || shards.empty()) shards.emplace_back();
    shards.back().push_back(node.address);
  }
  return shards;
}

// INFO has the shards' numbers. CLUSTER NODES has the addresses that suit this client: the node's
// own shard first, and then the others in order.
Result<std::vector<ListedShard>> list_shards(const Target& node) {
  auto connection = NodeConnection::open(node);
  if (!connection) return connection.error();
  const auto info = connection->info("cluster");
  if (!info) return info.error();
  const auto nodes = cluster_nodes_of(*connection);
  if (!nodes) return nodes.error();
  const auto lines = shard_lines(*info);
  const auto members = members_by_shard(*nodes);
  if (!lines.contains(shard_of(*info)) || lines.size() != members.size()) {
    return connection->failure("its list of shards is changing, so try again");
  }
  std::vector<ListedShard> shards;
  std::size_t others = 0;
  for (const auto& [id, line] : lines) {
    shards.push_back(
        {id, line.integer("slots").value_or(0), members[id == shard_of(*info) ? 0 : ++others]});
  }
  return shards;
}

template <typename Query>
auto with_either_password(Target node, const std::optional<std::string>& old_password,
                          Query query) {
  auto result = query(node);
  if (result || !old_password) return result;
  node.access.password = *old_password;
  auto second = query(node);
  return second ? second : result;
}

// The address may have passed to another group, which must not be taken for the shard. A member
// that has lost its data has only its setting to show.
Result<Topology> discover_shard(const Target& node, std::string_view cluster, ShardId shard) {
  const auto info = info_of(node);
  if (!info) return info.error();
  const bool belongs = info->text("cluster_id").empty()
                           ? info->text("cluster_mode") == "sharded"
                           : info->text("cluster_id") == cluster && shard_of(*info) == shard;
  if (belongs && info->integer("failover_removed") != 1) return discover(node);
  return Error{fmt::format("{}: the node at this address is not a member of shard {}",
                           printable(node.address.text()), number_of(shard))};
}

Topology topology_of(const ListedShard& shard, std::string_view cluster, const Access& access,
                     const std::optional<std::string>& old_password) {
  Topology down;
  for (const Address& member : shard.members) {
    auto found = with_either_password({member, access}, old_password, [&](const Target& node) {
      return discover_shard(node, cluster, shard.id);
    });
    if (found) return std::move(*found);
    down.nodes.push_back({{member, access}, found.error()});
  }
  return down;
}

bool knows_cluster(const Topology::Node& node) {
  return node.info && !node.info->text("cluster_id").empty() &&
         node.info->integer("failover_removed") != 1;
}

}  // namespace

void declare_scope(Options& options, Scope& scope) {
  options.add({"--this-group", "", "In a cluster, only NODE's own shard, and not all of them.",
               [&scope](const std::string&) {
                 scope = Scope::group;
                 return Status{};
               }});
}

Result<FoundGroups> find_groups(const Target& seed, Scope scope,
                                const std::optional<std::string>& old_password) {
  const auto own = with_either_password(seed, old_password, discover);
  if (!own) return own.error();
  // The seed itself may be a newcomer, which has yet to get the ledger.
  const auto guide = std::ranges::find_if(own->nodes, knows_cluster);
  if (scope == Scope::group || guide == own->nodes.end()) {
    return FoundGroups{.all = {{.topology = *own, .has_seed = true}}};
  }
  const auto shards = despite_demotion([&] { return list_shards(guide->target); });
  if (!shards) return Error{shards.error().message + ". --this-group leaves the other shards out"};

  FoundGroups found{.cluster = std::string{guide->info->text("cluster_id")}};
  for (const ListedShard& shard : *shards) {
    const bool has_seed = shard.id == shard_of(*guide->info);
    found.all.push_back(
        {shard.id, shard.slots,
         has_seed ? *own : topology_of(shard, found.cluster, seed.access, old_password), has_seed});
  }
  return found;
}

std::string unheard_shards(const NodeInfo& info) {
  std::vector<std::uint32_t> numbers;
  for (const auto& [id, line] : shard_lines(info)) {
    if (id != shard_of(info) && line.integer("heard") == 0) numbers.push_back(number_of(id));
  }
  if (numbers.empty()) return "";
  return fmt::format("shard{} {}", numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

}  // namespace mayfly::ctl
