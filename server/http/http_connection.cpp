#include "server/http/http_connection.h"

#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>

namespace mayfly {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Code = HttpResponse::Code;

constexpr std::uint32_t kLongestHeader = 16 << 10;
constexpr auto kPatience = 10s;

// Nothing but the page's own files may run or be fetched, even if a key's name got into its markup.
constexpr std::pair<const char*, const char*> kStandingHeaders[] = {
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}};

class BeastConnection final : public HttpConnection,
                              public std::enable_shared_from_this<BeastConnection> {
 public:
  BeastConnection(tcp::socket socket, Handler handler)
      : socket_{std::move(socket)}, handler_{std::move(handler)} {}

  // The certificate is asked for but not insisted on, since health checks need none.
  void shake_hands(SSL_CTX* context) {
    SSL* ssl = SSL_new(context);
    if (ssl == nullptr) return;
    const int mode = SSL_get_verify_mode(ssl);
    needs_certificate_ = (mode & SSL_VERIFY_FAIL_IF_NO_PEER_CERT) != 0;
    SSL_set_verify(ssl, mode & ~SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    tls_.emplace(socket_, ssl);
    allow(kPatience);
    tls_->async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](auto failed) {
      failed ? self->close() : self->read();
    });
  }

  void read() {
    allow(kPatience);
    parser_.emplace();
    parser_->header_limit(kLongestHeader);
    const auto done = then(&BeastConnection::take_request);
    tls_ ? http::async_read_header(*tls_, input_, *parser_, done)
         : http::async_read_header(socket_, input_, *parser_, done);
  }

  void respond(HttpResponse response) override {
    if (!socket_.is_open()) return;
    allow(kPatience);
    const auto& request = parser_->get();
    response_ = {};
    response_.result(static_cast<unsigned>(response.code));
    response_.version(request.version());
    response_.keep_alive(parser_->is_done() && request.keep_alive());
    response_.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : kStandingHeaders) response_.set(name, value);
    if (response.code == Code::wrong_method) response_.set(http::field::allow, "GET, HEAD");
    if (response.code == Code::unauthorized) {
      response_.set(http::field::www_authenticate, R"(Basic realm="mayfly", charset="UTF-8")");
    }
    response_.content_length(response.body.size());
    if (request.method() != http::verb::head) response_.body() = std::move(response.body);
    const auto done = then(&BeastConnection::finish_response);
    tls_ ? http::async_write(*tls_, response_, done) : http::async_write(socket_, response_, done);
  }

  void close() override {
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

  SteadyTime deadline() const override { return timer_.expiry(); }

 private:
  std::function<void(error_code, std::size_t)> then(void (BeastConnection::*step)(error_code)) {
    return [self = shared_from_this(), step](error_code failed, std::size_t /*bytes*/) {
      if (self->socket_.is_open()) (*self.*step)(failed);
    };
  }

  void allow(std::chrono::seconds time) {
    timer_.expires_after(time);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->close();
    });
  }

  void take_request(error_code failed) {
    if (failed == http::error::header_limit || failed == http::error::buffer_overflow) {
      return respond({Code::headers_too_large, "The request's header is over 16 KB\n"});
    }
    if (failed == http::error::body_limit) {
      return respond({Code::body_too_large, "No route takes a body\n"});
    }
    if (failed && !parser_->got_some()) return close();
    const auto& request = parser_->get();
    if (failed || request.count(http::field::host) > 1) {
      return respond({Code::bad_request, "This is not a valid HTTP request\n"});
    }
    const tcp::endpoint remote = socket_.remote_endpoint(failed);
    if (failed) return close();
    allow(kPatience);
    handler_({.method = request.method_string(),
              .target = request.target(),
              .host = request[http::field::host],
              .authorization = request[http::field::authorization],
              .remote = {remote.address().to_string(), remote.port()},
              .is_local = remote.address().is_loopback(),
              .lacks_certificate = needs_certificate_ &&
                                   SSL_get0_peer_certificate(tls_->native_handle()) == nullptr},
             weak_from_this());
  }

  void finish_response(error_code failed) {
    if (failed) return close();
    if (response_.keep_alive()) return read();
    socket_.shutdown(tcp::socket::shutdown_send, failed);
    allow(1s);
    input_.clear();
    discard_input(failed);
  }

  // Closing with input unread would reset the connection, and the client could lose its response.
  void discard_input(error_code failed) {
    if (failed) return close();
    socket_.async_read_some(input_.prepare(kLongestHeader), then(&BeastConnection::discard_input));
  }

  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::steady_timer timer_{socket_.get_executor()};
  Handler handler_;
  bool needs_certificate_ = false;
  boost::beast::flat_buffer input_{2 * std::size_t{kLongestHeader}};
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

std::shared_ptr<HttpConnection> HttpConnection::start(tcp::socket socket, SSL_CTX* tls,
                                                      Handler handler) {
  auto connection = std::make_shared<BeastConnection>(std::move(socket), std::move(handler));
  tls != nullptr ? connection->shake_hands(tls) : connection->read();
  return connection;
}

}  // namespace mayfly
