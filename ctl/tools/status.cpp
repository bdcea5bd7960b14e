// `status`: the nodes of a group, and whether all is well with them.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/value.hpp>

#include "common/text.h"
#include "ctl/cli/tool.h"
#include "ctl/client/member_health.h"
#include "ctl/client/topology.h"

namespace mayfly::ctl {
namespace {

// What keeps the node from serving in its role, or an empty string if nothing does.
std::string trouble_in_role(const Topology::Node& node, const Topology& topology) {
  if (!node.info) {
    const std::string& message = node.info.error().message;
    return message.substr(message.find(": ") + 2);  // The row has the address already.
  }
  const NodeInfo& info = *node.info;
  if (info.integer("loading") == 1) return "loading";
  if (const auto why = info.text("failover_why_no_primary"); !why.empty())
    return printable(why, 500);
  if (info.is_primary()) return &node == topology.primary() ? "" : "a second primary";
  if (info.integer("master_sync_in_progress") == 1) return "in a full sync";
  if (info.text("master_link_status") != "up") {
    const auto why = info.text("master_link_down_reason");
    return why.empty() ? "link down" : "link down: " + printable(why, 500);
  }
  return info.integer("failover_recovering") == 1 ? "recovering" : "";
}

SharedSetup setup_of(const Topology::Node& node) {
  if (!node.info || node.info->integer("failover_enabled") != 1) return {};
  auto connection = NodeConnection::open(node.target);
  return connection ? read_shared_setup(*connection) : SharedSetup{};
}

// What is wrong with the node, or an empty string if nothing is. `model` is what it should have.
std::string trouble_of(const Topology::Node& node, const Topology& topology,
                       const SharedSetup& model) {
  std::vector<std::string> troubles;
  const std::string in_role = trouble_in_role(node, topology);
  if (!in_role.empty()) troubles.push_back(in_role);
  if (!node.info) return in_role;
  const SharedSetup setup = setup_of(node);
  const auto settings = differing_settings(setup, model);
  const auto users = differing_users(setup, model);
  for (const FaultAdvice& fault : faults_in(*node.info)) {
    const bool is_named = (fault.name == "other-settings" && !settings.empty()) ||
                          (fault.name == "other-users" && !users.empty());
    if (in_role.empty() && !is_named) troubles.emplace_back(fault.what);
  }
  troubles.insert(troubles.end(), settings.begin(), settings.end());
  troubles.insert(troubles.end(), users.begin(), users.end());
  return fmt::format("{}", fmt::join(troubles, "; "));
}

// The nodes are asked one after another, so under load a replica may seem to be ahead.
std::optional<std::int64_t> lag_of(const Topology::Node& node, const Topology& topology) {
  const Topology::Node* primary = topology.primary();
  if (primary == nullptr || !node.info || node.info->is_primary()) return std::nullopt;
  return std::max<std::int64_t>(0, primary->info->offset() - node.info->offset());
}

std::string number_cell(std::optional<std::int64_t> number) {
  return number ? std::to_string(*number) : "-";
}

std::string bytes_cell(std::optional<std::int64_t> bytes) {
  return bytes ? human_bytes(static_cast<std::size_t>(*bytes)) : "-";
}

class StatusTool final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("NODE", node_, "Any node: HOST:PORT or a redis:// URL.");
    access_.timeout = 2s;
    access_.declare(options);
    options.examples(R"(  mayflyctl status
  mayflyctl status 10.0.0.2:6379 --json)");
  }

  Outcome run(Console& console) override {
    const auto seed = Target::parse(node_, access_);
    if (!seed) return {Exit::usage, seed.error()};
    const auto topology = discover(*seed);
    if (!topology) return topology.error();
    // The primary is listed first.
    const SharedSetup model = setup_of(topology->nodes.front());
    for (const Topology::Node& node : topology->nodes) describe(node, *topology, model);

    const Topology::Node* primary = topology->primary();
    const bool serving = primary != nullptr && primary->info->takes_writes();
    const bool healthy = serving && troubled_ == 0;
    console.table(table_);
    console.line(
        "\n{}: {}{}.",
        topology->group.empty() ? "No automatic failover" : "Group " + shown(topology->group),
        serving ? "the primary is " + primary->target.address.text() : "there is no primary",
        troubled_ == 0 ? "" : fmt::format("; trouble on {}", counted(troubled_, "node")));
    console.json({{"group", null_if_empty(topology->group)},
                  {"primary", serving ? json::value(primary->target.address.text()) : nullptr},
                  {"healthy", healthy},
                  {"nodes", nodes_}});
    return healthy ? Exit::ok : Exit::found;
  }

 private:
  void describe(const Topology::Node& node, const Topology& topology, const SharedSetup& model) {
    const NodeInfo info = node.info ? *node.info : NodeInfo{};
    const std::string role = !node.info ? "unknown" : info.is_primary() ? "primary" : "replica";
    const std::string trouble = trouble_of(node, topology, model);
    const auto lag = lag_of(node, topology);
    const auto keys = node.info ? std::optional{info.total("keys")} : std::nullopt;
    const auto maxmemory = info.integer("maxmemory");
    if (!trouble.empty()) ++troubled_;
    table_.add({node.target.address.text(), role, number_cell(info.integer("failover_term")),
                number_cell(info.integer("master_repl_offset")), bytes_cell(lag), number_cell(keys),
                bytes_cell(info.integer("used_memory")) +
                    (maxmemory > 0 ? " of " + bytes_cell(maxmemory) : ""),
                trouble.empty() ? "ok" : trouble});
    nodes_.push_back(json::object{{"address", node.target.address.text()},
                                  {"role", role},
                                  {"term", or_null(info.integer("failover_term"))},
                                  {"offset", or_null(info.integer("master_repl_offset"))},
                                  {"lag_bytes", or_null(lag)},
                                  {"keys", or_null(keys)},
                                  {"used_memory", or_null(info.integer("used_memory"))},
                                  {"maxmemory", or_null(maxmemory)},
                                  {"trouble", null_if_empty(trouble)}});
  }

  std::string node_ = kDefaultNode;
  Access access_;

  Table table_{{"NODE", "ROLE", ">TERM", ">OFFSET", ">LAG", ">KEYS", ">MEMORY", "STATE"}};
  json::array nodes_;
  std::uint64_t troubled_ = 0;
};

}  // namespace

std::unique_ptr<Tool> make_status() { return std::make_unique<StatusTool>(); }

}  // namespace mayfly::ctl
