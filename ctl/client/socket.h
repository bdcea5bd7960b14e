// A blocking TCP or TLS stream on which every wait has a time limit.
#pragma once

#include <memory>
#include <string_view>

#include "common/byte_buffer.h"
#include "ctl/client/target.h"

namespace mayfly::ctl {

inline constexpr std::string_view kClosedByPeer = "the connection was closed";

// After an error a socket is of no more use. Errors do not name the address.
class Socket {
 public:
  static Result<std::unique_ptr<Socket>> connect(const Target& target);

  virtual ~Socket() = default;
  virtual Status write(std::string_view bytes, Milliseconds timeout) = 0;
  // Appends at least one byte.
  virtual Status read(ByteBuffer& into, Milliseconds timeout) = 0;
};

}  // namespace mayfly::ctl
