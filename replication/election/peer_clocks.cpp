#include "replication/election/peer_clocks.h"

#include <algorithm>
#include <functional>

namespace mayfly::election {
namespace {

// Monotonic clocks drift apart, so an older measurement is left out.
constexpr auto kLongestUse = 1s;

}  // namespace

void PeerClocks::stamp(Message& message) const {
  const SteadyTime now = clock_.steady();
  ClockReading reading{.sent_at = now, .wall = clock_.own().wall().time_since_epoch()};
  const Peer& peer = peers_[message.to];
  // The time for which the echo was held here is counted short, in case this clock runs fast.
  if (peer.run != 0 && peer.run == message.to_run) {
    reading.sent_after = peer.sent_at + lease_length(now - peer.received_at);
  }
  if (clock_.is_shared()) reading.group_time = clock_.wall().time_since_epoch();
  message.clock = reading;
}

void PeerClocks::observe(const Message& message) {
  if (!message.clock) return;
  const ClockReading& reading = *message.clock;
  const SteadyTime now = clock_.steady();
  Peer& peer = peers_[message.from];
  peer.run = message.sender.run;
  peer.sent_at = reading.sent_at;
  peer.received_at = now;
  if (!reading.sent_after || *reading.sent_after > now) return;
  peer.measured_at = now;
  peer.wall = TimeRange::read_between(reading.wall, *reading.sent_after, now);
  peer.group_time.reset();
  if (reading.group_time) {
    peer.group_time = TimeRange::read_between(*reading.group_time, *reading.sent_after, now);
  }
}

// With every member present the range is narrow, around the median. With some absent it spans the
// clocks that could be the median, so the group's time holds on within it.
void PeerClocks::steer() {
  const SteadyTime now = clock_.steady();
  const TimeRange own = clock_.own_range();
  std::vector<Duration> earliest{own.earliest};
  std::vector<Duration> latest{own.latest};
  std::optional<TimeRange> established;
  for (MemberId id = 0; id < peers_.size(); ++id) {
    const Peer& peer = peers_[id];
    if (id == self_ || peer.measured_at == kLongAgo || now > peer.measured_at + kLongestUse)
      continue;
    earliest.push_back(peer.wall.earliest);
    latest.push_back(peer.wall.latest);
    if (peer.group_time) established = peer.group_time;
  }
  if (earliest.size() < majority_) return;
  std::ranges::sort(earliest, std::greater{});
  std::ranges::sort(latest);
  if (!clock_.is_shared()) {
    // A newcomer takes the time that the others already keep. If nobody keeps one and the clocks
    // disagree, it starts from the earlier, since a key that has expired cannot be brought back.
    const Duration reached_by_majority = latest[latest.size() - majority_];
    clock_.set(established.value_or(TimeRange{Duration::min(), reached_by_majority}));
  }
  clock_.steer({earliest[majority_ - 1], latest[majority_ - 1]});
}

}  // namespace mayfly::election
