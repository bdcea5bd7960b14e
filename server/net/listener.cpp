#include "server/net/listener.h"

#include <fmt/core.h>
#include <netinet/tcp.h>

#include <boost/asio/ip/v6_only.hpp>

#include "common/settings/settings.h"
#include "server/clients/clients.h"
#include "server/net/connection.h"
#include "server/node.h"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

Address address_of(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

void keep_alive(tcp::socket& socket, std::chrono::seconds after) {
  if (after == 0s) return;
  error_code ignored;
  socket.set_option(tcp::socket::keep_alive{true}, ignored);
  const int idle = static_cast<int>(std::min<std::int64_t>(after.count(), INT16_MAX));
  for (const auto& [option, value] :
       {std::pair{TCP_KEEPIDLE, idle}, {TCP_KEEPINTVL, std::max(idle / 3, 1)}, {TCP_KEEPCNT, 3}}) {
    setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
  }
}

}  // namespace

Status Listener::open() {
  for (const std::string& host : node_.settings().server.bind) {
    if (node_.settings().server.port == 0) break;
    if (auto status = listen_on(host); !status) return status;
  }
  if (ports_.empty()) return Error{"there is nothing to listen on: see `bind` and `port`"};
  for (Port& port : ports_) {
    log::notice("Listening on {}", address_of(port.acceptor.local_endpoint()).text());
    accept(port);
  }
  return {};
}

Status Listener::listen_on(std::string host) {
  const ServerSettings& settings = node_.settings().server;
  const bool optional = host.starts_with('-');
  if (optional) host.erase(0, 1);
  if (host == "*") host = "0.0.0.0";
  if (host == "::*") host = "::";
  try {
    const tcp::endpoint endpoint =
        *tcp::resolver{loop_.io()}
             .resolve(host, std::to_string(settings.port), tcp::resolver::passive)
             .begin();
    tcp::acceptor acceptor{loop_.io(), endpoint.protocol()};
    acceptor.set_option(tcp::acceptor::reuse_address{true});
    if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only{true});
    acceptor.bind(endpoint);
    acceptor.listen(static_cast<int>(settings.tcp_backlog));
    ports_.push_back({std::move(acceptor), asio::steady_timer{loop_.io()}});
  } catch (const boost::system::system_error& failure) {
    if (optional && failure.code() != asio::error::address_in_use) return {};
    return Error{fmt::format("cannot listen on {} port {}: {}", printable(host), settings.port,
                             failure.code().message())};
  }
  return {};
}

// Out of file descriptors, accepting fails at once and for as long as a client waits, so it rests.
void Listener::accept(Port& port) {
  port.acceptor.async_accept([this, &port](error_code failure, tcp::socket socket) {
    if (failure == asio::error::operation_aborted) return;
    if (!failure) {
      welcome(std::move(socket));
      return accept(port);
    }
    log::warning("Cannot accept a client: {}", failure.message());
    port.rest.expires_after(100ms);
    port.rest.async_wait([this, &port](error_code cancelled) {
      if (!cancelled) accept(port);
    });
  });
}

void Listener::welcome(tcp::socket socket) {
  error_code gone;
  const auto local = socket.local_endpoint(gone);
  const auto remote = socket.remote_endpoint(gone);
  if (gone) return;
  keep_alive(socket, node_.settings().server.tcp_keepalive);
  Session& session = node_.clients().accept({.remote = address_of(remote),
                                             .local = address_of(local),
                                             .is_local = remote.address().is_loopback(),
                                             .descriptor = socket.native_handle()});
  session.connect(wire_of(loop_, std::move(socket), session));
  loop_.stir();
}

}  // namespace mayfly
