// Whether clients' commands are paused, by CLIENT PAUSE, a failover or a shutdown.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "common/clock.h"

namespace mayfly {

enum class Pause : std::uint8_t { none, writes, all };
enum class PauseReason : std::uint8_t { client, failover, shutdown };

class Pauses {
 public:
  // It takes effect at once. A pause only ever gets longer and stricter, until it is lifted.
  void pause(PauseReason reason, Pause pause, SteadyTime until = kNever) {
    Entry& entry = entry_of(reason);
    entry = {std::max(entry.pause, pause), std::max(entry.until, until)};
    current_ = std::max(current_, pause);
  }
  // It takes effect at the next `refresh`, so that no key expires in the middle of a batch of
  // commands that began under a pause.
  void unpause(PauseReason reason) { entry_of(reason) = {}; }

  void refresh(SteadyTime now) {
    current_ = Pause::none;
    for (Entry& entry : entries_) {
      if (now >= entry.until) entry = {};
      current_ = std::max(current_, entry.pause);
    }
  }

  Pause current() const { return current_; }
  // When the first of the pauses runs out.
  SteadyTime next_end() const {
    SteadyTime end = kNever;
    for (const Entry& entry : entries_) {
      if (entry.pause != Pause::none) end = std::min(end, entry.until);
    }
    return end;
  }

 private:
  struct Entry {
    Pause pause = Pause::none;
    SteadyTime until{};
  };

  Entry& entry_of(PauseReason reason) { return entries_[static_cast<std::size_t>(reason)]; }

  std::array<Entry, 3> entries_{};
  Pause current_ = Pause::none;
};

}  // namespace mayfly
