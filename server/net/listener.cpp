#include "server/net/listener.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <list>

#include "common/log.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "server/clients/client_connection.h"
#include "server/net/acceptors.h"
#include "server/net/event_loop.h"
#include "server/net/socket.h"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Protocol = asio::generic::stream_protocol;
using Acceptor = asio::basic_socket_acceptor<Protocol>;

tcp::endpoint as_tcp(const Protocol::endpoint& endpoint) {
  tcp::endpoint made;
  std::memcpy(made.data(), endpoint.data(), endpoint.size());
  return made;
}

Address address_of(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

class SocketListener final : public Listener {
 public:
  SocketListener(EventLoop& loop, const Settings& settings, const Tls& tls, Welcome welcome)
      : loop_{loop}, settings_{settings}, tls_{tls}, welcome_{std::move(welcome)} {}

  ~SocketListener() override {
    if (!socket_file_.empty()) unlink(socket_file_.c_str());
  }

  Status open() {
    // The group's own ports use TLS if the addresses that the members give out do.
    const bool group_tls = settings_.tls.replication && settings_.tls.port != 0;
    const FailoverSettings& failover = settings_.failover;
    const std::pair<std::int64_t, Kind> wanted[] = {
        {settings_.server.port, {}},
        {settings_.tls.port, {.tls = true}},
        {failover.primary_port, {.primary = true}},
        {failover.tls_primary_port, {.tls = true, .primary = true}},
        {failover.outside_port, {.tls = group_tls, .outside = true}},
        {failover.sentinel_port, {.tls = group_tls, .sentinel = true}},
        {failover.outside_sentinel_port, {.tls = group_tls, .outside = true, .sentinel = true}}};
    for (const auto& [port, kind] : wanted) {
      if (port == 0) continue;
      auto opened =
          open_acceptors(loop_.io(), settings_.server.bind, port, settings_.server.tcp_backlog);
      if (!opened) return opened.error();
      for (tcp::acceptor& acceptor : *opened) {
        const std::string name = address_of(acceptor.local_endpoint()).text();
        add(std::move(acceptor), kind, name);
      }
    }
    if (!settings_.server.unixsocket.empty()) {
      if (auto status = listen_at(settings_.server.unixsocket); !status) return status;
    }
    if (ports_.empty()) return Error{"there is nothing to listen on: see `bind` and `port`"};
    for (Port& port : ports_) accept(port);
    return {};
  }

 private:
  struct Kind {
    bool tls = false;
    bool outside = false;
    bool sentinel = false;
    bool primary = false;
    bool is_file = false;
  };

  struct Port {
    Acceptor acceptor;
    asio::steady_timer rest;
    Kind kind;
  };

  // A socket that a dead server left behind is replaced; a live one, or any other file, is not.
  Status listen_at(const std::string& path) {
    try {
      const Protocol::endpoint endpoint{asio::local::stream_protocol::endpoint{path}};
      error_code probe;
      Protocol::socket{loop_.io()}.connect(endpoint, probe);
      struct stat file{};
      if (probe == asio::error::connection_refused && lstat(path.c_str(), &file) == 0 &&
          S_ISSOCK(file.st_mode)) {
        unlink(path.c_str());
      }
      Acceptor acceptor{loop_.io(), endpoint.protocol()};
      acceptor.bind(endpoint);
      socket_file_ = path;
      const auto mode = static_cast<mode_t>(settings_.server.unixsocketperm);
      if (mode != 0) chmod(path.c_str(), mode);
      acceptor.listen(static_cast<int>(settings_.server.tcp_backlog));
      add(std::move(acceptor), {.is_file = true}, printable(path));
    } catch (const boost::system::system_error& failure) {
      return Error{fmt::format("cannot listen on the socket {}: {}", printable(path),
                               failure.code().message())};
    }
    return {};
  }

  void add(Acceptor acceptor, Kind kind, const std::string& name) {
    ports_.push_back({std::move(acceptor), asio::steady_timer{loop_.io()}, kind});
    log::notice("Listening on {}{}{}{}", name, kind.sentinel ? ", as a Sentinel" : "",
                kind.primary ? ", for the primary" : "", kind.tls ? ", with TLS" : "");
  }

  // Out of file descriptors, accepting fails at once and for as long as a client waits, so it
  // rests.
  void accept(Port& port) {
    port.acceptor.async_accept([this, &port](error_code failure, Protocol::socket socket) {
      if (failure == asio::error::operation_aborted) return;
      if (!failure) {
        welcome(std::move(socket), port.kind);
        return accept(port);
      }
      if (const SteadyTime now = std::chrono::steady_clock::now(); now >= next_complaint_) {
        log::warning("Cannot accept a client: {}", failure.message());
        next_complaint_ = now + 10s;
      }
      port.rest.expires_after(100ms);
      port.rest.async_wait([this, &port](error_code cancelled) {
        if (!cancelled) accept(port);
      });
    });
  }

  void welcome(Protocol::socket socket, Kind kind) {
    Endpoints endpoints{.remote = {socket_file_, 0},
                        .local = {socket_file_, 0},
                        .outside = kind.outside,
                        .sentinel = kind.sentinel,
                        .primary_port = kind.primary,
                        .descriptor = socket.native_handle()};
    if (!kind.is_file) {
      error_code gone;
      const auto local = socket.local_endpoint(gone);
      const auto remote = socket.remote_endpoint(gone);
      if (gone) return;
      endpoints.local = address_of(as_tcp(local));
      endpoints.remote = address_of(as_tcp(remote));
      endpoints.is_local = as_tcp(remote).address().is_loopback();
      keep_alive(socket.native_handle(), settings_.server.tcp_keepalive);
    }
    Transport transport{socket.release()};
    if (kind.tls) {
      transport.tls = std::make_shared<TlsSession>(
          tls_.server_context(), TlsSession::Side::accepting, transport.descriptor);
    }
    welcome_(std::move(endpoints), std::move(transport));
    loop_.wake();
  }

  EventLoop& loop_;
  const Settings& settings_;
  const Tls& tls_;
  Welcome welcome_;
  std::list<Port> ports_;
  std::string socket_file_;
  SteadyTime next_complaint_{};
};

}  // namespace

Result<std::unique_ptr<Listener>> listen(EventLoop& loop, const Settings& settings, const Tls& tls,
                                         Welcome welcome) {
  auto listener = std::make_unique<SocketListener>(loop, settings, tls, std::move(welcome));
  if (const Status opened = listener->open(); !opened) return opened.error();
  return std::unique_ptr<Listener>{std::move(listener)};
}

}  // namespace mayfly
