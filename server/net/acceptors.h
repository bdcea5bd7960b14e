// The addresses that a node listens on.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "common/address.h"
#include "common/result.h"

namespace mayfly {

struct Settings;

// `hosts` are written as in `bind`.
Result<std::vector<boost::asio::ip::tcp::acceptor>> open_acceptors(
    boost::asio::io_context& io, const std::vector<std::string>& hosts, std::int64_t port,
    std::int64_t backlog);

// Which of `failover-peers` this node is: the one with its port and, if several have that, one of
// its addresses.
Result<Address> find_own_name(const Settings& settings);

}  // namespace mayfly
