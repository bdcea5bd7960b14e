#include "replication/election/peer_clocks.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace mayfly::election {
namespace {

// Monotonic clocks drift apart, so an older measurement is left out.
constexpr auto kLongestUse = 1s;

}  // namespace

void PeerClocks::stamp(Message& message) const {
  const SteadyTime now = clock_.steady();
  ClockReading reading{.sent_at = now, .wall = clock_.own().wall().time_since_epoch()};
  const auto known = peers_.find(message.receiver_name());
  const Peer peer = known != peers_.end() ? known->second : Peer{};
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
  Peer& peer = peers_[message.sender_name()];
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
  const std::size_t majority = group_.majority();
  std::vector<Duration> earliest;
  std::vector<Duration> latest;
  if (group_.votes(group_.self)) {
    const TimeRange own = clock_.own_range();
    earliest.push_back(own.earliest);
    latest.push_back(own.latest);
  }
  std::erase_if(peers_, [this](const auto& peer) { return !group_.find(peer.first); });
  std::optional<TimeRange> established;
  for (const auto& [name, peer] : peers_) {
    const bool is_fresh = peer.measured_at != kLongAgo && now <= peer.measured_at + kLongestUse;
    if (!is_fresh || !group_.votes(*group_.find(name))) continue;
    earliest.push_back(peer.wall.earliest);
    latest.push_back(peer.wall.latest);
    if (peer.group_time) established = peer.group_time;
  }
  if (earliest.size() < majority) return;
  std::ranges::sort(earliest, std::greater{});
  std::ranges::sort(latest);
  if (!clock_.is_shared()) {
    // A newcomer takes the time that the others already keep. If nobody keeps one and the clocks
    // disagree, it starts from the earlier, since a key that has expired cannot be brought back.
    const Duration reached_by_majority = latest[latest.size() - majority];
    clock_.set(established.value_or(TimeRange{Duration::min(), reached_by_majority}));
  }
  clock_.steer({earliest[majority - 1], latest[majority - 1]});
}

}  // namespace mayfly::election
