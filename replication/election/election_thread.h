// Where a member's election runs: a thread of its own in a server, so that a slow command or disk
// starts no election, and the one thread in a simulation.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/clock.h"
#include "common/connection.h"
#include "common/worker.h"

namespace mayfly {

class ElectionThread {
 public:
  // A Turn is called after each round of I/O or completions, after `wake`, and no later than the
  // time that its last call returned.
  using Turn = std::function<SteadyTime()>;
  // Gives a connection that is already open its new ConnectionHandler.
  using Joiner = std::function<std::unique_ptr<Connection>(ConnectionHandler&)>;

  virtual ~ElectionThread() = default;

  // For the keyspace thread.

  virtual void start(Turn turn) = 0;
  virtual void wake() = 0;
  // Moves a connection that has no bytes in flight to the election's thread, and calls `then`
  // there.
  virtual void adopt(std::unique_ptr<Connection> connection,
                     std::function<void(const Joiner&)> then) = 0;
  // On return the worker is idle, and nothing is ever called on the election's thread again.
  virtual void stop() = 0;
  // An id that differs after each boot of the machine, or empty if it is unknown.
  virtual std::string boot_id() const = 0;

  // For the election's thread. Their callbacks run on it too.

  virtual Dialer& dialer() = 0;
  virtual Worker& worker() = 0;
  // Has the keyspace thread take a turn.
  virtual void wake_node() = 0;
};

}  // namespace mayfly
