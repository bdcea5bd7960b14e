// Resolves a host's name without making the loop wait.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "common/address.h"
#include "common/result.h"

namespace mayfly {

class EventLoop;
struct Lookup;

using HostAddresses = std::vector<boost::asio::ip::tcp::endpoint>;
using LookupAnswer = std::function<void(const Result<HostAddresses>&)>;

// `answer` is called once, on the loop, unless the returned Lookup is dropped first. Every call
// asks afresh, but the first success for an address answers all who wait for it. So a caller that
// gives up and asks again sooner than the resolver can answer still gets through.
[[nodiscard]] std::shared_ptr<Lookup> look_up(EventLoop& loop, const Address& address,
                                              LookupAnswer answer);

}  // namespace mayfly
