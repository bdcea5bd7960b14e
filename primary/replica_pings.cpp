#include "primary/replica_pings.h"

#include <algorithm>
#include <utility>

#include "common/resp/request.h"

namespace mayfly {

void ReplicaPings::advance(SteadyTime now, Allowed allowed) {
  const bool asked = std::exchange(acknowledgements_wanted_, false);
  if (feeds_.empty() || !repl_log_.active()) {
    next_ping_ = now + settings_.ping_period;
    return;
  }
  if (asked && allowed.requests && last_request_end_ != repl_log_.offset()) {
    repl_log_.append(encode_request({"REPLCONF", "GETACK", "*"}));
    last_request_end_ = repl_log_.offset();
  }
  next_ping_ = std::min(next_ping_, now + settings_.ping_period);  // The period may have shrunk.
  if (now < next_ping_ || !allowed.pings) return;
  next_ping_ = now + settings_.ping_period;
  repl_log_.append(encode_request({"PING"}));
}

}  // namespace mayfly
