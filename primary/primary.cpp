#include "primary/primary.h"

#include <algorithm>

#include "common/settings/settings.h"
#include "store/keyspace.h"

namespace mayfly {

Primary::Primary(Keyspace& keyspace, Effects& effects)
    : keyspace_{keyspace},
      propagation_{effects},
      reaper_{keyspace},
      sampled_cycle_{keyspace},
      evictor_{keyspace, reaper_} {
  keyspace.observe(propagation_);
}

SteadyTime Primary::advance(SteadyTime now) {
  const ExpireMode mode = keyspace_.settings().expiry.active_expire_mode;
  const SteadyTime next = mode == ExpireMode::indexed   ? reap_by_index(now)
                          : mode == ExpireMode::sampled ? sampled_cycle_.advance(now)
                                                        : kNever;
  return evictor_.advance() ? now : next;
}

void Primary::keep_up_with_writes(UnixTime now) {
  constexpr unsigned kChangesPerSlice = 64;
  constexpr std::uint64_t kMostSlices = 32;
  constexpr Milliseconds kTolerated = 10ms;
  const std::uint64_t owed = (keyspace_.changes() - changes_paid_for_) / kChangesPerSlice;
  if (owed == 0) return;
  if (keyspace_.settings().expiry.active_expire_mode == ExpireMode::indexed) {
    for (auto slices = std::min(owed, kMostSlices);
         slices > 0 && reaper_.earliest_bound().is_due(now - kTolerated); --slices) {
      TimeBudget budget{keyspace_.clock(), 2 * kChangesPerSlice};
      reaper_.reap_all(now, budget);
    }
  }
  changes_paid_for_ = keyspace_.changes();
}

// A node takes a turn at least every 100 ms, which covers far deadlines and jumps of the wall
// clock.
SteadyTime Primary::reap_by_index(SteadyTime now) {
  constexpr Milliseconds kLongestWait = 100ms;
  const Deadline earliest = reaper_.earliest_bound();
  if (!earliest.is_set()) return kNever;
  const auto wall = keyspace_.clock().wall();
  const auto wall_ms = std::chrono::floor<Milliseconds>(wall);
  if (earliest.is_due(wall_ms)) {
    TimeBudget budget{keyspace_.clock()};
    reaper_.reap_all(wall_ms, budget);
    return now;
  }
  if (!earliest.is_due(wall_ms + kLongestWait)) return kNever;
  return now + (UnixTime{Milliseconds{earliest.ms() + 1}} - wall);
}

}  // namespace mayfly
