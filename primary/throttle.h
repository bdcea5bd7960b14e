// Slows a primary's writers to the pace of its replicas, so that a replica's lag, and with it what
// a failover can lose, stays within `repl-throttle-lag`. It goes by acknowledgements, since the
// buffers on the way to a replica can hide tens of megabytes.
//
// Writers do not wait for a replica that has stopped acknowledging, or that is far slower than
// another, or for a full sync unless they outran the last one. A replica that is further behind
// than the limit, as after a full sync, lets them write half as much as it applies, and so catches
// up without stopping them.
#pragma once

#include <algorithm>
#include <optional>

#include "common/settings/replication_settings.h"
#include "primary/feeds.h"

namespace mayfly {

class Throttle {
 public:
  Throttle(const ReplicationSettings& settings, const ReplicationLog& repl_log, Feeds& feeds)
      : settings_{settings}, repl_log_{repl_log}, feeds_{feeds} {}

  // Whether writers must wait, as of the last `advance` and the stream's present end.
  bool holds_writers(SteadyTime now) {
    if (!ceiling_ || repl_log_.offset() <= *ceiling_) return false;
    holding_since_ = std::min(holding_since_, now);
    return true;
  }

  // Takes in the acknowledgements that have come. Returns when it next wants to be called.
  SteadyTime advance(SteadyTime now);

  // For a replica, which must pass its primary's stream on as it comes.
  void stand_by() {
    ceiling_.reset();
    holding_since_ = kNever;
  }

  // For how long it has held writers in all.
  SteadyTime::duration& total_held() { return total_held_; }

 private:
  void blame(SteadyTime::duration held, SteadyTime::duration elapsed);
  // Returns whether writers are to wait for this feed.
  bool follow(Feed& feed, SteadyTime now);

  const ReplicationSettings& settings_;
  const ReplicationLog& repl_log_;
  Feeds& feeds_;
  std::optional<Offset> ceiling_;
  SteadyTime holding_since_ = kNever;
  SteadyTime advanced_at_{};
  SteadyTime::duration total_held_{};
};

}  // namespace mayfly
