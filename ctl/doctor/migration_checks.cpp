#include "ctl/doctor/migration_checks.h"

#include <algorithm>

#include "common/text.h"
#include "ctl/cli/console.h"
#include "ctl/migration/plan.h"

namespace mayfly::ctl {
namespace {

using Group = std::span<const Observation>;
using Verdict = std::optional<Finding>;
using enum Finding::Severity;

std::string keys_of(const Observation& node) {
  return counted(static_cast<std::uint64_t>(node.info.total("keys")), "key");
}

Verdict importing(const Observation& node, Group /*group*/) {
  if (!is_importing(node)) return {};
  return Finding{
      fmt::format("A migration from {} is under way, with {} so far. Until its cutover, other "
                  "writes are refused and no key expires.",
                  printable(node.info.text("import_source")), keys_of(node)),
      fmt::format("Let mayflyctl migrate finish. If its machine is gone, send CLIENT KILL ID {}.",
                  printable(node.info.text("import_client_id"))),
      {},
      advice};
}

// If the old server follows, mayflyctl was stopped only after the cutover.
Verdict abandoned(const Observation& node, Group group) {
  const auto is_source = [&](const Observation& other) {
    return other.foreign && other.node == node.info.text("import_source");
  };
  if (node.info.text("import_state") != "abandoned" || node.info.total("keys") == 0 ||
      std::ranges::any_of(group, is_source)) {
    return {};
  }
  return Finding{
      fmt::format("A migration from {} stopped before its end, so these keys may be a partial or "
                  "stale copy.",
                  printable(node.info.text("import_source"))),
      "If that server still takes the writes, run mayflyctl migrate again with --replace. "
      "Otherwise CLIENT IMPORT OFF clears this."};
}

Verdict retired(const Observation& node, Group /*group*/) {
  if (node.min_replicas_to_write < kRetiredMinReplicas) return {};
  return Finding{"It refuses all writes, as mayflyctl migrate leaves a group that it moves from.",
                 "Stop it, or to use it again set min-replicas-to-write 0.",
                 "min-replicas-to-write"};
}

Verdict old_primary(const Observation& node, Group /*group*/) {
  if (!node.info.is_primary()) return {};
  return Finding{"The primary is not mayfly, as in a migration that has yet to cut over.",
                 "Move the writes to a replica with mayflyctl migrate.",
                 {},
                 advice};
}

Verdict old_server_follows(const Observation& node, Group /*group*/) {
  if (node.info.is_primary()) return {};
  const std::string leader =
      printable(fmt::format("{}:{}", node.info.text("master_host"), node.info.text("master_port")));
  if (node.info.text("master_link_status") != "up" &&
      node.info.integer("master_sync_in_progress") != 1) {
    return Finding{fmt::format("This server is not mayfly, and its link to {} is down, so it is no "
                               "way back from a migration.",
                               leader),
                   "Its log says why. Point it at a live node with REPLICAOF.", "masterauth"};
  }
  if (node.info.integer("unexpected_error_replies") > 0) {
    return Finding{"This server is not mayfly, and has failed to apply some writes as a replica.",
                   "Its log names them. Keep to the commands that it has while you need it."};
  }
  return Finding{
      fmt::format("This server is not mayfly. It follows {}, as the way back from a migration.",
                  leader),
      "Stop it once you are sure of mayfly. Until then, mayflyctl migrate can move the writes "
      "back.",
      {},
      advice};
}

constexpr Check kChecks[] = {{"migrating", importing},
                             {"migration-stopped", abandoned},
                             {"migrated-from", retired},
                             {"old-primary", old_primary, true},
                             {"old-server", old_server_follows, true}};

}  // namespace

std::span<const Check> migration_checks() { return kChecks; }

bool is_importing(const Observation& node) { return node.info.text("import_state") == "running"; }

}  // namespace mayfly::ctl
