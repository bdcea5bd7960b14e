// Measures the other members' wall clocks, and finds the times that a majority of them bracket.
//
// Each message says when it was sent, and echoes the last one from its receiver. So the receiver
// knows two moments by its own monotonic clock between which the sender read its wall clock. A slow
// message only makes that range wider, and so can never push the group's time the wrong way.
#pragma once

#include <optional>
#include <vector>

#include "common/shared_clock.h"
#include "replication/election/message.h"

namespace mayfly::election {

class PeerClocks {
 public:
  PeerClocks(const Group& group, SharedClock& clock)
      : clock_{clock}, self_{group.self}, majority_{group.majority()}, peers_(group.size()) {}

  // Call it as the message leaves.
  void stamp(Message& message) const;
  // The sender must be a member.
  void observe(const Message& message);
  // Brings the clock to the median of the members' wall clocks, as far as that is known.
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

  SharedClock& clock_;
  MemberId self_;
  std::size_t majority_;
  std::vector<Peer> peers_;  // By MemberId.
};

}  // namespace mayfly::election
