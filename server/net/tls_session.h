// TLS on one connection. It is given what was read, and writes to the socket itself, so that a
// byte counts as sent only once the kernel has it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/byte_buffer.h"
#include "common/result.h"
#include "server/net/tls.h"

struct ssl_st;

namespace mayfly {

class TlsSession {
 public:
  enum class Side : std::uint8_t { accepting, dialling };

  // The socket must not block.
  TlsSession(const TlsContext& context, Side side, int descriptor);

  // Names the host that is being dialled, for a proxy that routes by name (SNI).
  void ask_for(const std::string& host);
  // Takes the handshake as far as it can go.
  Status shake();
  bool ready() const { return ready_; }
  // Whether the handshake is waiting for room in the socket.
  bool wants_room() const;

  // Returns the plain text that these bytes complete, if any. It is valid until the next call.
  Result<std::string_view> receive(std::string_view bytes);
  // Returns how many bytes were sent. After 0, the next call must begin with the same bytes.
  Result<std::size_t> send(std::string_view bytes);
  // Sends TLS's close_notify, if the socket has room, to show that nothing was cut off.
  void close();

 private:
  Status outcome(int result) const;

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  ByteBuffer plain_;
  bool ready_ = false;
};

// The reason for this thread's last OpenSSL failure.
std::string take_tls_error();

}  // namespace mayfly
