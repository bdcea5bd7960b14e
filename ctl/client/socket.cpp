#include "ctl/client/socket.h"

#include <fmt/core.h>
#include <openssl/x509.h>

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <optional>

#include "common/function_ref.h"
#include "ctl/cli/console.h"
#include "ctl/cli/interrupt.h"

namespace mayfly::ctl {
namespace {

namespace asio = boost::asio;
namespace ssl = asio::ssl;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kReadSize = std::size_t{64} << 10;
constexpr Milliseconds kShortWait = 500ms;

Status configure(ssl::context& context, const Access& access) {
  error_code error;
  const auto failure = [&](const std::string& file) {
    return Error{fmt::format("cannot use {} for TLS: {}", shown(file), error.message())};
  };
  context.set_verify_mode(ssl::verify_peer);
  if (access.ca_file.empty()) {
    context.set_default_verify_paths();
  } else if (context.load_verify_file(access.ca_file, error)) {
    return failure(access.ca_file);
  }
  if (access.cert_file.empty())
    return access.key_file.empty() ? Status{} : Error{"--key needs --cert"};
  if (context.use_certificate_chain_file(access.cert_file, error)) return failure(access.cert_file);
  const std::string& key = access.key_file.empty() ? access.cert_file : access.key_file;
  if (context.use_private_key_file(key, ssl::context::pem, error)) return failure(key);
  return {};
}

class AsioSocket final : public Socket {
 public:
  Status open(const Target& target) {
    error_code error;
    const auto endpoints =
        tcp::resolver{io_}.resolve(target.address.host, std::to_string(target.address.port), error);
    if (error) return Error{error.message()};
    const auto connected = await(target.access.timeout, [&](Done done) {
      asio::async_connect(tcp_, endpoints,
                          [done](error_code code, const tcp::endpoint&) { done(code); });
    });
    if (!connected) return connected.error();
    tcp_.set_option(tcp::no_delay{true}, error);
    return target.access.tls ? shake_hands(target) : Status{};
  }

  Status write(std::string_view bytes, Milliseconds timeout) override {
    while (!bytes.empty()) {
      const auto written = await(timeout, [&](Done done) {
        const asio::const_buffer buffer{bytes.data(), bytes.size()};
        tls_ ? tls_->async_write_some(buffer, done) : tcp_.async_write_some(buffer, done);
      });
      if (!written) return written.error();
      bytes.remove_prefix(*written);
    }
    return {};
  }

  Status read(ByteBuffer& into, Milliseconds timeout) override {
    char* room = into.reserve(kReadSize);
    const auto count = await(timeout, [&](Done done) {
      const asio::mutable_buffer buffer{room, kReadSize};
      tls_ ? tls_->async_read_some(buffer, done) : tcp_.async_read_some(buffer, done);
    });
    if (!count) return count.error();
    into.commit(room + *count);
    return {};
  }

 private:
  struct Completion {
    error_code error;
    std::size_t bytes = 0;
  };
  struct Done {
    std::optional<Completion>* completion;
    void operator()(error_code error, std::size_t bytes = 0) const { *completion = {error, bytes}; }
  };

  Result<std::size_t> await(Milliseconds timeout, FunctionRef<void(Done)> start) {
    std::optional<Completion> completion;
    start(Done{&completion});
    io_.restart();
    // The timeout is counted in short waits, so that a pause of this process is not blamed on the
    // node.
    for (Milliseconds left = timeout; !completion && left > 0ms; left -= kShortWait) {
      io_.run_for(std::min(left, kShortWait));
      if (interrupted()) break;
    }
    if (!completion) {
      error_code ignored;
      tcp_.close(ignored);
      io_.run();
      if (interrupted()) return Error{"interrupted"};
      return Error{fmt::format("no answer in {}", human_duration(timeout))};
    }
    const error_code error = completion->error;
    if (error == asio::error::eof || error == ssl::error::stream_truncated) {
      return Error{std::string{kClosedByPeer}};
    }
    if (error) return Error{error.message()};
    return completion->bytes;
  }

  Status shake_hands(const Target& target) {
    const Access& access = target.access;
    ssl::context context{ssl::context::tls_client};
    if (Status configured = configure(context, access); !configured) return configured;
    SSL* session = tls_.emplace(tcp_, context).native_handle();
    const std::string& name = access.server_name.empty() ? target.address.host : access.server_name;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) != 1) {
      SSL_set1_host(session, name.c_str());
      SSL_set_tlsext_host_name(session, name.c_str());
    }
    const auto shaken = await(
        access.timeout, [&](Done done) { tls_->async_handshake(ssl::stream_base::client, done); });
    if (shaken) return {};
    const long verdict = SSL_get_verify_result(session);
    return Error{fmt::format(
        "the TLS handshake failed: {}",
        verdict == X509_V_OK ? shaken.error().message : X509_verify_cert_error_string(verdict))};
  }

  asio::io_context io_{1};
  tcp::socket tcp_{io_};
  std::optional<ssl::stream<tcp::socket&>> tls_;
};

}  // namespace

Result<std::unique_ptr<Socket>> Socket::connect(const Target& target) {
  auto socket = std::make_unique<AsioSocket>();
  if (const Status opened = socket->open(target); !opened) return opened.error();
  return std::unique_ptr<Socket>{std::move(socket)};
}

}  // namespace mayfly::ctl
