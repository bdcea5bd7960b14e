#include "server/failover/durable_offset.h"

#include "common/settings/settings.h"
#include "replication/replication_log.h"
#include "server/node.h"
#include "server/persistence/persistence.h"

namespace mayfly {

using election::Durability;

Durability DurableOffset::durability() const {
  const auto& marks = node_.persistence().condition().marks;
  if (!marks || marks->passed < claimed_.offset) return Durability::none;
  const bool syncs = node_.settings().persistence.appendfsync == AppendFsync::always;
  return syncs && marks->synced >= marks->passed ? Durability::machine : Durability::process;
}

Offset DurableOffset::passed() const {
  const auto& marks = node_.persistence().condition().marks;
  return marks ? marks->passed : node_.repl_log().offset();
}

std::optional<LogPosition> DurableOffset::claim(Durability recorded) {
  const ReplicationState& repl_log = node_.repl_log().state();
  if (repl_log.term != term_since_.term) term_since_ = {repl_log.term, repl_log.offset};
  if (recorded > durability() || passed() < term_since_.offset) return std::nullopt;
  return claimed_ = {repl_log.term, passed()};
}

}  // namespace mayfly
