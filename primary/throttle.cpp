#include "primary/throttle.h"

#include <cmath>
#include <utility>

#include "common/log.h"
#include "primary/replica_pings.h"

namespace mayfly {
namespace {

// About the longest that a replica which is dead, or far slower than another, can hold writers.
constexpr auto kPatience = 500ms;
// A replica is far slower than another if that one could go at least this many times as fast.
constexpr int kFarSlower = 4;
// A replica in a full sync shows once a second that it is alive.
constexpr auto kPatienceInFullSync = 3s;

// How far the stream may have gone by now, if writers are to wait for this feed's full sync.
std::optional<Offset> full_sync_ceiling(const Feed& feed, SteadyTime now) {
  if (!feed.write_rate || std::isinf(*feed.write_rate) || !feed.in_full_sync() ||
      now - feed.heard() > kPatienceInFullSync) {
    return std::nullopt;
  }
  const double seconds = std::max(feed.time_since_cut(now).count(), 0.0);
  return feed.cut_offset() + static_cast<std::uint64_t>(*feed.write_rate * seconds);
}

}  // namespace

SteadyTime Throttle::advance(SteadyTime now) {
  const auto elapsed = now - std::exchange(advanced_at_, now);
  const auto held = now - std::min(std::exchange(holding_since_, kNever), now);
  total_held_ += held;
  ceiling_.reset();
  if (feeds_.empty()) return kNever;

  blame(held, elapsed);
  feeds_.for_each([&](Feed& feed) {
    const auto ceiling = follow(feed, now) ? feed.pace->ceiling : full_sync_ceiling(feed, now);
    if (ceiling) ceiling_ = std::min(ceiling_.value_or(*ceiling), *ceiling);
  });
  return holds_writers(now) ? now + 10ms : kNever;
}

// Under the throttle all replicas advance alike, so their rates say nothing. What tells them apart
// is the share of the time for which one holds the writers while another has nothing to do. A
// member is compared only with members, since only they can take over.
void Throttle::blame(SteadyTime::duration held, SteadyTime::duration elapsed) {
  const Offset end = repl_log_.offset();
  bool any_idle = false;
  bool member_idle = false;
  feeds_.for_each([&](const Feed& feed) {
    if (!feed.pace || end - feed.pace->applied >= acknowledgement_interval(settings_)) return;
    any_idle = true;
    member_idle |= !feed.hello().member.empty();
  });
  feeds_.for_each([&](Feed& feed) {
    if (!feed.pace || feed.pace->standing != Pace::Standing::followed) return;
    Pace& pace = *feed.pace;
    const bool alone = end > pace.ceiling && (feed.hello().member.empty() ? any_idle : member_idle);
    const auto blamed = alone ? held : SteadyTime::duration{};
    pace.blame = std::max(pace.blame + blamed - (elapsed - blamed) * (kFarSlower - 1),
                          SteadyTime::duration{});
  });
}

bool Throttle::follow(Feed& feed, SteadyTime now) {
  using enum Pace::Standing;
  const std::int64_t limit = throttle_lag(settings_);
  if (limit == 0 || !feed.applied() || !feed.hello().speaks_psync) {
    feed.pace.reset();
    return false;
  }
  const Offset end = repl_log_.offset();
  const Offset applied = *feed.applied();
  if (!feed.pace) feed.pace = Pace{.applied = applied, .ceiling = end, .progress_at = now};
  Pace& pace = *feed.pace;
  // A replica that had not been asked to acknowledge is not to blame for its silence.
  if (applied > pace.applied || !pace.asked) pace.progress_at = now;
  pace.asked = end - applied >= acknowledgement_interval(settings_);
  const std::int64_t gained =
      std::max<std::int64_t>(applied - std::exchange(pace.applied, applied), 0);

  const bool is_back = pace.standing == silent ? pace.progress_at == now : end - applied <= limit;
  if (pace.standing != followed && is_back) {
    pace.standing = followed;
    pace.ceiling = end;
    pace.blame = std::min<SteadyTime::duration>(pace.blame, kPatience);
  }
  pace.ceiling = std::max(pace.ceiling + gained / 2, applied + limit);
  if (pace.standing != followed) return false;

  if (pace.blame > kPatience) {
    pace.standing = outpaced;
    log::warning("Replica {} is far slower than another, so writers no longer wait for it",
                 feed.hello().address.text());
  } else if (now - std::max(pace.progress_at, feed.last_sent()) > kPatience) {
    // Taking bytes counts, since one large value can take longer than this to cross a slow link.
    pace.standing = silent;
    log::notice("Replica {} does not acknowledge, so writers no longer wait for it",
                feed.hello().address.text());
  }
  return pace.standing == followed;
}

}  // namespace mayfly
