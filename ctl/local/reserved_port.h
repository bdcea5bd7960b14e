// A loopback port that is kept for a server, even while that server is down.
#pragma once

#include <cstdint>
#include <utility>

#include "common/result.h"

namespace mayfly::ctl {

// A socket that is bound but does not listen: the system gives the port to nobody who asks for
// "any", while a server that names it, with SO_REUSEADDR, can have it.
class ReservedPort {
 public:
  // With 0, any free port.
  static Result<ReservedPort> reserve(std::uint16_t port = 0);

  ReservedPort(ReservedPort&& other) noexcept
      : socket_{std::exchange(other.socket_, -1)}, port_{other.port_} {}
  ~ReservedPort();

  std::uint16_t number() const { return port_; }

 private:
  ReservedPort() = default;

  int socket_ = -1;
  std::uint16_t port_ = 0;
};

}  // namespace mayfly::ctl
