// Loopback relays between local nodes, which can cut one node off as a broken network would.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/result.h"

namespace mayfly::ctl::drill {

// The relays run on a thread of their own.
class Relays {
 public:
  // One relay leads to each of those ports.
  static Result<std::unique_ptr<Relays>> start(std::span<const std::uint16_t> targets);
  virtual ~Relays() = default;

  // The ports on which the relays listen, in the order of the targets.
  virtual const std::vector<std::uint16_t>& ports() const = 0;

  // Holds all that goes either way on connections to that port or from that process, silently.
  virtual void isolate(std::uint16_t target, pid_t process) = 0;
  // What was held is delivered late, as TCP would deliver it.
  virtual void heal() = 0;
};

}  // namespace mayfly::ctl::drill
