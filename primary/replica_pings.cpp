#include "primary/replica_pings.h"

#include <algorithm>
#include <utility>

#include "common/resp/request.h"
#include "replication/term_entry.h"

namespace mayfly {

void ReplicaPings::advance(SteadyTime now, Allowed allowed) {
  const bool asked = std::exchange(acknowledgements_wanted_, false);
  if (feeds_.empty() || !repl_log_.active()) {
    next_ping_ = now + settings_.ping_period;
    return;
  }
  if (asked && allowed.requests && last_request_end_ != repl_log_.offset()) ask();
  if (allowed.pings && allowed.requests) ask_those_far_behind();
  next_ping_ = std::min(next_ping_, now + settings_.ping_period);  // The period may have shrunk.
  if (now < next_ping_ || !allowed.pings) return;
  next_ping_ = now + settings_.ping_period;
  // A group's PINGs repeat its identity, for a member that applied the first mention of it while
  // it ran a release that has none.
  const Identity identity = repl_log_.state().identity;
  repl_log_.append(identity.has_group() ? identity_entry(identity) : encode_request({"PING"}));
}

void ReplicaPings::ask_those_far_behind() {
  const std::int64_t interval = acknowledgement_interval(settings_);
  const Offset end = repl_log_.offset();
  // The last request may lie past the end, in a history that a full sync has replaced since.
  const bool asked_lately = last_request_end_ <= end && end - last_request_end_ < interval;
  if (interval == 0 || asked_lately || !repl_log_.active()) return;
  bool far_behind = false;
  feeds_.for_each([&](const Feed& feed) {
    const ReplicaHello& hello = feed.hello();
    if (!hello.speaks_psync || hello.snapshot_only) return;
    far_behind |= !feed.applied() || end - *feed.applied() >= interval;
  });
  if (far_behind) ask();
}

void ReplicaPings::ask() {
  repl_log_.append(encode_request({"REPLCONF", "GETACK", "*"}));
  last_request_end_ = repl_log_.offset();
}

}  // namespace mayfly
