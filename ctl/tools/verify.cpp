// mayflyctl verify: whether the replicas hold exactly what their primary does.

#include <algorithm>
#include <boost/json/value.hpp>

#include "common/text.h"
#include "ctl/cli/tool.h"
#include "ctl/client/topology.h"
#include "ctl/verify/comparison.h"

namespace mayfly::ctl {
namespace {

class Verify final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("NODE", node_, "Any node of the group.");
    options.integer("--wait", wait_seconds_, 1, 86400,
                    "The seconds allowed for replicas to catch up and for the digests.");
    access_.declare(options);
    options.examples("mayflyctl verify 127.0.0.1:6379\nmayflyctl verify --json cache-1:6379");
  }

  Outcome run(Console& console) override {
    const auto seed = Target::parse(node_, access_);
    if (!seed) return {Exit::usage, seed.error()};
    const auto topology = discover(*seed);
    if (!topology) return topology.error();
    const Topology::Node* primary = topology->primary();
    if (primary == nullptr) return Error{"no primary answers, so there is nothing to compare with"};
    std::vector<Target> replicas;
    for (const auto& node : topology->nodes) {
      if (&node != primary) replicas.push_back(node.target);
    }
    if (replicas.empty()) return Error{"the primary has no replica to compare"};

    const auto found = compare(primary->target, replicas, std::chrono::seconds{wait_seconds_});
    if (!found) return found.error();
    show(console, primary->target.address, *found);
    if (found->all_equal()) return Exit::ok;
    const auto differs = [&](const auto& replica) { return found->differs(replica); };
    return std::ranges::any_of(found->replicas, differs) ? Exit::found : Exit::failed;
  }

 private:
  static void show(Console& console, const Address& primary, const Agreement& found) {
    Table table{{"NODE", ">KEYS", "DIGEST", "RESULT"}};
    json::array nodes;
    const auto add = [&](const Address& address, const Result<NodeDigest>& digest,
                         std::string_view result, const std::string& detail) {
      table.add({printable(address.text()), digest ? std::to_string(digest->keys) : "-",
                 digest ? printable(digest->digest) : "-",
                 fmt::format("{}{}{}", result, detail.empty() ? "" : ": ", detail)});
      nodes.push_back(json::object{{"address", address.text()},
                                   {"result", result},
                                   {"keys", digest ? json::value(digest->keys) : nullptr},
                                   {"digest", digest ? json::value(digest->digest) : nullptr},
                                   {"detail", detail}});
    };
    add(primary, found.primary, "primary", "");
    for (const auto& replica : found.replicas) {
      if (!replica.found) {
        add(replica.address, replica.found, "unknown", replica.found.error().message);
      } else if (found.differs(replica)) {
        add(replica.address, replica.found, "differs", found.differences(*replica.found));
      } else {
        add(replica.address, replica.found, "equal", "");
      }
    }
    const bool equal = static_cast<bool>(found.all_equal());
    console.table(table);
    console.line("\n{} replica equals the primary at offset {}.", equal ? "Every" : "Not every",
                 found.primary.offset);
    console.json({{"equal", equal}, {"offset", found.primary.offset}, {"nodes", nodes}});
  }

  std::string node_ = kDefaultNode;
  std::int64_t wait_seconds_ = 60;
  Access access_;
};

}  // namespace

std::unique_ptr<Tool> make_verify() { return std::make_unique<Verify>(); }

}  // namespace mayfly::ctl
