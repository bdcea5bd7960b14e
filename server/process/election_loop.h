// The election's thread, in the real world.
#pragma once

#include <memory>

#include "replication/election/election_thread.h"
#include "server/net/tls.h"

namespace mayfly {

class EventLoop;

std::unique_ptr<ElectionThread> make_election_thread(EventLoop& node_loop,
                                                     std::function<TlsContext()> tls);

}  // namespace mayfly
