// How long a replica waits before it dials its primary again.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/clock.h"

namespace mayfly {

// Why a link ended.
enum class Setback : std::uint8_t {
  // It broke or was refused. Trying again costs the primary next to nothing.
  broken_link,
  // The replica could not use what the primary sent. Each further attempt may cost the primary a
  // snapshot, which makes Redis fork, and is likely to end in the same way.
  unusable_data,
};

class BackOff {
 public:
  // A member waits less, since its primary is known to be alive and does not fork, and writes may
  // be waiting for this very replica.
  explicit BackOff(bool in_group = false)
      : link_{10ms, in_group ? 100ms : 1s},
        data_{in_group ? 2s : 60s, in_group ? 60s : kLongestWait} {}

  // A link that streamed for `time` has ended. Long enough, and earlier setbacks are forgotten.
  void streamed_for(SteadyTime::duration time) {
    if (time > 1s) link_.next = 0ms;
    if (time > kLongestWait) data_.next = 0ms;
  }

  // The first setback of each kind costs no wait, since it may be chance: a transfer that was
  // damaged, or a difference in the data that one full sync mends.
  Milliseconds after(Setback setback) {
    const Milliseconds wait = link_.take();
    return setback == Setback::unusable_data ? std::max(wait, data_.take()) : wait;
  }

 private:
  static constexpr std::chrono::seconds kLongestWait{480};

  struct Doubling {
    Milliseconds least;
    Milliseconds most;
    Milliseconds next{0};

    Milliseconds take() {
      const Milliseconds wait = next;
      next = std::clamp(2 * next, least, most);
      return wait;
    }
  };

  Doubling link_;
  Doubling data_;
};

}  // namespace mayfly
