// Measures the other members' wall clocks, and finds the times that a majority of them bracket.
//
// Each message says when it was sent, and echoes the last one from its receiver. So the receiver
// knows two moments by its own monotonic clock between which the sender read its wall clock. A slow
// message only makes that range wider, and so can never push the group's time the wrong way.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/shared_clock.h"
#include "replication/election/message.h"

namespace mayfly::election {

class PeerClocks {
 public:
  // `group` must outlive it, and may change.
  PeerClocks(const Group& group, SharedClock& clock) : group_{group}, clock_{clock} {}

  // Call it as the message leaves.
  void stamp(Message& message) const;
  void observe(const Message& message);
  // Brings the clock to the median of the voters' wall clocks, as far as that is known.
  void steer();

 private:
  struct Peer {
    RunId run = 0;
    SteadyTime sent_at;      // Its last message, by its own monotonic clock.
    SteadyTime received_at;  // The same, by this member's.
    SteadyTime measured_at = kLongAgo;
    TimeRange wall;
    std::optional<TimeRange> group_time;
  };

  const Group& group_;
  SharedClock& clock_;
  std::map<std::string, Peer> peers_;  // By name.
};

}  // namespace mayfly::election
