#include "ctl/local/reserved_port.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace mayfly::ctl {

Result<ReservedPort> ReservedPort::reserve(std::uint16_t port) {
  ReservedPort reserved;
  const int socket = reserved.socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (socket < 0 || setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket, generic, size) != 0 || getsockname(socket, generic, &size) != 0) {
    if (errno == EADDRINUSE) return Error{fmt::format("port {} is in use", port)};
    return Error{fmt::format("cannot use port {}: {}", port, std::strerror(errno))};
  }
  reserved.port_ = ntohs(address.sin_port);
  return reserved;
}

ReservedPort::~ReservedPort() {
  if (socket_ >= 0) ::close(socket_);
}

}  // namespace mayfly::ctl
