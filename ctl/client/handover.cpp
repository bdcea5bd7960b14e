#include "ctl/client/handover.h"

#include <fmt/core.h>

#include "common/numbers.h"
#include "ctl/cli/console.h"
#include "ctl/cli/interrupt.h"

namespace mayfly::ctl {
namespace {

// Added to FAILOVER's timeout, to leave time for the election and for the reply to arrive.
constexpr Milliseconds kGrace = 2s;

// The primary may know its successor by another address than this client does.
Address name_of(const Topology::Node& successor, const NodeInfo& primary) {
  if (const auto member = Address::parse(successor.info->text("failover_self"))) return *member;
  const Address& known = successor.target.address;
  std::vector<Address> on_that_port;
  for (const Address& replica : primary.replicas()) {
    if (replica.port == known.port) on_that_port.push_back(replica);
  }
  return on_that_port.size() == 1 ? on_that_port[0] : known;
}

}  // namespace

Result<Address> hand_over(const Topology& topology, const Topology::Node* successor) {
  const Topology::Node& old = *topology.primary();
  const Milliseconds timeout = old.target.access.timeout;
  const NumberText limit{timeout.count()};
  const Address name = successor != nullptr ? name_of(*successor, *old.info) : Address{};
  const auto asked =
      successor != nullptr
          ? ask(old.target, {"FAILOVER", "TO", name.host, NumberText{name.port}, "TIMEOUT", limit})
          : ask(old.target, {"FAILOVER", "TIMEOUT", limit});
  if (!asked) return asked.error();

  Address new_primary;
  const auto another_serves = [&] {
    for (const Topology::Node& node : topology.nodes) {
      if (&node == &old || !node.info || (successor != nullptr && &node != successor)) continue;
      const auto info = info_of(node.target);
      new_primary = node.target.address;
      if (info && info->takes_writes()) return true;
    }
    return false;
  };
  bool failed = false;
  const auto is_over = [&] {
    if (another_serves()) return true;
    const auto info = info_of(old.target);
    return failed = info && info->takes_writes() && info->text("failover_handover") == "failed";
  };
  if (!wait_until(is_over, timeout + kGrace, 5ms) || failed) {
    return Error{fmt::format("{} did not hand over in {}; see its log, and `mayflyctl status`",
                             old.target.address.text(), human_duration(timeout))};
  }
  // The handover has happened even if the old primary is slow to follow.
  wait_until(
      [&] {
        const auto info = info_of(old.target, "replication");
        return !info || info->text("master_link_status") == "up";
      },
      timeout, 5ms);
  return new_primary;
}

}  // namespace mayfly::ctl
