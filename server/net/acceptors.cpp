#include "server/net/acceptors.h"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "common/settings/settings.h"
#include "common/text.h"
#include "replica/handshake.h"

namespace mayfly {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Of one word of `bind`. It throws.
tcp::endpoint endpoint_of(asio::io_context& io, std::string host, std::int64_t port) {
  if (host.starts_with('-')) host.erase(0, 1);
  if (host == "*") host = "0.0.0.0";
  if (host == "::*") host = "::";
  return *tcp::resolver{io}.resolve(host, std::to_string(port), tcp::resolver::passive).begin();
}

// An address is this machine's if a socket can be bound to it.
bool listens_at(const Settings& settings, const std::string& host) {
  asio::io_context io;
  error_code failure;
  for (const tcp::endpoint named : tcp::resolver{io}.resolve(host, "0", failure)) {
    for (const std::string& word : settings.server.bind) {
      try {
        const auto bound = endpoint_of(io, word, 0).address();
        if (!bound.is_unspecified() && bound != named.address()) continue;
        return tcp::acceptor{io, named}.is_open();
      } catch (const boost::system::system_error&) {
        continue;
      }
    }
  }
  return false;
}

}  // namespace

Result<std::vector<tcp::acceptor>> open_acceptors(asio::io_context& io,
                                                  const std::vector<std::string>& hosts,
                                                  std::int64_t port, std::int64_t backlog) {
  std::vector<tcp::acceptor> acceptors;
  for (const std::string& host : hosts) {
    try {
      const tcp::endpoint endpoint = endpoint_of(io, host, port);
      tcp::acceptor acceptor{io, endpoint.protocol()};
      acceptor.set_option(tcp::acceptor::reuse_address{true});
      if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only{true});
      acceptor.bind(endpoint);
      acceptor.listen(static_cast<int>(backlog));
      acceptors.push_back(std::move(acceptor));
    } catch (const boost::system::system_error& failure) {
      if (host.starts_with('-') && failure.code() != asio::error::address_in_use) continue;
      return Error{fmt::format("cannot listen on {} port {}: {}", printable(host), port,
                               failure.code().message())};
    }
  }
  return acceptors;
}

Result<Address> find_own_name(const Settings& settings) {
  const std::int64_t port = announced_port(settings);
  const std::string& announced = settings.replication.announce_ip;
  std::vector<Address> fitting = settings.failover.peers;
  std::erase_if(fitting, [port](const Address& peer) { return peer.port != port; });
  for (const Address& peer : fitting) {
    if (equals_ignoring_case(peer.host, announced)) return peer;
  }
  if (fitting.size() > 1) {
    std::erase_if(fitting, [&](const Address& peer) { return !listens_at(settings, peer.host); });
  }
  if (fitting.size() == 1) return fitting.front();
  return Error{fmt::format(
      "{} of `failover-peers` has port {} and an address that this node listens on: list the node "
      "there, or name it with `failover-self`",
      fitting.empty() ? "none" : "more than one", port)};
}

}  // namespace mayfly
