// `io-threads`: threads that do the reading, writing, TLS and parsing of clients' sockets.
//
// A session then talks to a stand-in Connection. What all the stand-ins of one thread have to say
// in a turn goes to it as one IoBatch, and so does what comes back, so the threads share only
// two queues. Each direction of a connection has a window, which keeps a slow reader's bytes from
// piling up where no limit would see them.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "common/result.h"
#include "server/net/transport.h"

namespace mayfly {

class EventLoop;
class Session;

class IoThreads {
 public:
  explicit IoThreads(EventLoop& node_loop);
  ~IoThreads();

  // Fails if the system will not give that many threads, and memory to spare after their stacks.
  Status start(std::size_t count);

  // With no threads, the Connection is the socket itself.
  std::unique_ptr<Connection> connection_of(Transport transport, Session& session);
  // After each of the node's turns.
  void send_batches();
  // Has each thread give the system the pages of the buffers that it has freed.
  void release_memory();
  // From within a long script, which may have come in the same IoBatch as others' requests.
  void read_on_soon();

 private:
  class IoThread;

  EventLoop& node_loop_;
  std::vector<std::unique_ptr<IoThread>> threads_;
  std::size_t next_ = 0;
};

}  // namespace mayfly
