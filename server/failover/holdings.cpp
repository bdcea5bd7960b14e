#include "server/failover/holdings.h"

#include "common/settings/settings.h"
#include "replication/stream.h"
#include "server/node.h"
#include "server/persistence/persistence.h"

namespace mayfly {

using election::Durability;

Durability Holdings::durability() const {
  const auto& marks = node_.persistence().condition().marks;
  if (!marks || marks->passed < claimed_.offset) return Durability::none;
  const bool syncs = node_.settings().persistence.appendfsync == AppendFsync::always;
  return syncs && marks->synced >= marks->passed ? Durability::machine : Durability::process;
}

Offset Holdings::passed() const {
  const auto& marks = node_.persistence().condition().marks;
  return marks ? marks->passed : node_.stream().offset();
}

std::optional<LogPosition> Holdings::claim(Durability recorded) {
  const StreamState& stream = node_.stream().state();
  if (stream.term != term_since_.term) term_since_ = {stream.term, stream.offset};
  if (recorded > durability() || passed() < term_since_.offset) return std::nullopt;
  return claimed_ = {stream.term, passed()};
}

}  // namespace mayfly
