// What a primary puts into the stream for its replicas' sake: PINGs, and requests to acknowledge.
#pragma once

#include "common/settings/replication_settings.h"
#include "primary/feeds.h"

namespace mayfly {

class ReplicaPings {
 public:
  // Both kinds of entry move the offset, which a primary that hands over needs to stand still.
  struct Allowed {
    bool pings;
    bool requests;
  };

  ReplicaPings(const ReplicationSettings& settings, ReplicationLog& repl_log, const Feeds& feeds)
      : settings_{settings}, repl_log_{repl_log}, feeds_{feeds} {}

  // The replicas are asked in the next `advance`, once for all who want it in that turn.
  void ask_for_acknowledgements() { acknowledgements_wanted_ = true; }
  void advance(SteadyTime now, Allowed allowed);

 private:
  const ReplicationSettings& settings_;
  ReplicationLog& repl_log_;
  const Feeds& feeds_;
  bool acknowledgements_wanted_ = false;
  Offset last_request_end_{-1};
  SteadyTime next_ping_{};
};

}  // namespace mayfly
