// `failover`: a planned handover.
#include <algorithm>
#include <boost/json/value.hpp>

#include "ctl/cli/tool.h"
#include "ctl/client/handover.h"

namespace mayfly::ctl {
namespace {

// The node is matched by its run id, since it may go by several addresses.
Result<const Topology::Node*> find(const Topology& topology, const Target& wanted) {
  const auto info = info_of(wanted, "server");
  if (!info) return info.error();
  const auto found = std::ranges::find_if(topology.nodes, [&](const Topology::Node& node) {
    return node.info && node.info->text("run_id") == info->text("run_id");
  });
  if (found == topology.nodes.end()) return Error{wanted.address.text() + " is not in this group"};
  return &*found;
}

class Failover final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("NODE", node_, "Any node: HOST:PORT or a redis:// URL.");
    options.text("--to", "NODE", successor_,
                 "The replica to promote; otherwise the primary chooses.");
    access_.declare(options);
    options.examples(R"(  mayflyctl failover
  mayflyctl failover 10.0.0.1:6379 --to 10.0.0.2:6379)");
  }

  Outcome run(Console& console) override {
    const auto seed = Target::parse(node_, access_);
    if (!seed) return {Exit::usage, seed.error()};
    const auto wanted = Target::parse(successor_.empty() ? node_ : successor_, seed->access);
    if (!wanted) return {Exit::usage, wanted.error()};
    const auto topology = discover(*seed);
    if (!topology) return topology.error();
    const Topology::Node* primary = topology->primary();
    if (primary == nullptr) return Error{"no primary answers; `mayflyctl status` says why"};
    const auto successor = successor_.empty() ? nullptr : find(*topology, *wanted);
    if (!successor) return successor.error();

    const Address& old = primary->target.address;
    const auto new_primary = *successor == primary ? old : hand_over(*topology, *successor);
    if (!new_primary) return new_primary.error();
    if (*new_primary == old) {
      console.line("{} is the primary already.", old.text());
    } else {
      console.line("{} is the primary now, in place of {}.", new_primary->text(), old.text());
    }
    console.json({{"primary", new_primary->text()}, {"previous", old.text()}});
    return Exit::ok;
  }

 private:
  std::string node_ = kDefaultNode;
  std::string successor_;
  Access access_;
};

}  // namespace

std::unique_ptr<Tool> make_failover() { return std::make_unique<Failover>(); }

}  // namespace mayfly::ctl
