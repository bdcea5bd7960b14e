#include "server/net/tls_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cerrno>
#include <system_error>

namespace mayfly {

TlsSession::TlsSession(const TlsContext& context, Side side, int descriptor)
    : ssl_{SSL_new(context.get()), SSL_free} {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new_socket(descriptor, BIO_NOCLOSE));
  side == Side::accepting ? SSL_set_accept_state(ssl_.get()) : SSL_set_connect_state(ssl_.get());
}

void TlsSession::ask_for(const std::string& host) {
  SSL_set_tlsext_host_name(ssl_.get(), host.c_str());
}

Status TlsSession::shake() {
  if (ready_) return {};
  const int result = SSL_do_handshake(ssl_.get());
  ready_ = result == 1;
  return outcome(result);
}

bool TlsSession::wants_room() const { return !ready_ && SSL_want_write(ssl_.get()); }

Result<std::string_view> TlsSession::receive(std::string_view bytes) {
  constexpr int kRecord = 16 << 10;
  plain_.clear();
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
  if (const Status shaken = shake(); !shaken) return shaken.error();
  while (ready_) {
    char* room = plain_.reserve(kRecord);
    const int count = SSL_read(ssl_.get(), room, kRecord);
    if (const Status read = outcome(count); !read) return read.error();
    if (count <= 0) break;
    plain_.commit(room + count);
  }
  return plain_.view();
}

Result<std::size_t> TlsSession::send(std::string_view bytes) {
  const int count = SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
  if (count > 0) return static_cast<std::size_t>(count);
  if (SSL_get_error(ssl_.get(), count) == SSL_ERROR_WANT_WRITE) return std::size_t{0};
  return Error{take_tls_error()};
}

void TlsSession::close() {
  if (ready_) SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

// A clean close is no failure: the end of the socket's input follows it.
Status TlsSession::outcome(int result) const {
  const int error = SSL_get_error(ssl_.get(), result);
  const bool failed = error == SSL_ERROR_SSL || error == SSL_ERROR_SYSCALL;
  return failed ? Error{"TLS: " + take_tls_error()} : Status{};
}

std::string take_tls_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(code);
  if (reason != nullptr) return reason;
  return std::system_category().message(code != 0 ? ERR_GET_REASON(code) : errno);
}

}  // namespace mayfly
