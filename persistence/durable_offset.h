// How much of the replication stream this node holds as safely as its settings promise.
#pragma once

#include <optional>

#include "common/settings/persistence_settings.h"
#include "persistence/storage_state.h"
#include "replication/election/ballot.h"
#include "replication/replication_log.h"

namespace mayfly {

class DurableOffset {
 public:
  DurableOffset(const PersistenceSettings& settings, const ReplicationLog& repl_log,
                const StorageState& storage)
      : settings_{settings}, repl_log_{repl_log}, storage_{storage} {}

  // Whether the offset can lag behind the stream, which it does only with an AOF.
  bool waits_for_aof() const { return storage_.aof.has_value(); }
  Offset offset() const { return storage_.aof ? storage_.aof->durable : repl_log_.offset(); }

  // The rest is for a member of a failover group, whose ballot file records what kind of crash its
  // acknowledgements will outlive.

  // What is true now of all that it has claimed.
  election::Durability durability() const;
  // The position that it may count toward a majority. There is none while the ballot, which says
  // `recorded`, promises more than is true: after a crash it would be trusted for lost writes.
  std::optional<LogPosition> claim(election::Durability recorded);
  // A full sync has replaced all that it claimed.
  void start_over() { claimed_ = term_since_ = {}; }

 private:
  const PersistenceSettings& settings_;
  const ReplicationLog& repl_log_;
  const StorageState& storage_;
  LogPosition claimed_;
  LogPosition term_since_;  // An offset from which the stream is known to be in its last term.
};

}  // namespace mayfly
