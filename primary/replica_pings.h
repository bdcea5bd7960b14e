// What a primary puts into the stream for its replicas' sake: PINGs, and requests to acknowledge.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/settings/replication_settings.h"
#include "primary/feeds.h"

namespace mayfly {

// `repl-throttle-lag`, or 0 for none. Writers could hardly move within less than a few reads.
inline std::int64_t throttle_lag(const ReplicationSettings& settings) {
  constexpr std::int64_t kLeast = 64 << 10;
  constexpr std::int64_t kMost = std::int64_t{1} << 50;
  return settings.throttle_lag == 0 ? 0 : std::clamp(settings.throttle_lag, kLeast, kMost);
}

// The Throttle needs acknowledgements several times within its limit, and a Redis replica sends
// only one a second unless it is asked.
inline std::int64_t acknowledgement_interval(const ReplicationSettings& settings) {
  return throttle_lag(settings) / 4;
}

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
  // Asks at once, if a replica is an `acknowledgement_interval` behind and the stream has grown by
  // that much since the last request. Call it only between commands, on a primary that takes
  // writes.
  void ask_if_far_ahead() {
    if (!feeds_.empty()) ask_those_far_behind();
  }
  void advance(SteadyTime now, Allowed allowed);

 private:
  void ask_those_far_behind();
  void ask();

  const ReplicationSettings& settings_;
  ReplicationLog& repl_log_;
  const Feeds& feeds_;
  bool acknowledgements_wanted_ = false;
  Offset last_request_end_{-1};
  SteadyTime next_ping_{};
};

}  // namespace mayfly
