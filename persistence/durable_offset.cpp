#include "persistence/durable_offset.h"

namespace mayfly {

using election::Durability;

Durability DurableOffset::durability() const {
  const auto& aof = storage_.aof;
  if (!aof || aof->durable < claimed_.offset) return Durability::none;
  const bool syncs = settings_.appendfsync == AppendFsync::always;
  return syncs && aof->synced >= aof->durable ? Durability::machine : Durability::process;
}

std::optional<LogPosition> DurableOffset::claim(Durability recorded) {
  const ReplicationState& state = repl_log_.state();
  if (state.term != term_since_.term || state.identity != term_since_.identity) {
    term_since_ = state.position();
  }
  // An offset from before the term began must not be paired with that term.
  if (recorded > durability() || offset() < term_since_.offset) return std::nullopt;
  return claimed_ = {state.term, offset(), state.identity};
}

}  // namespace mayfly
