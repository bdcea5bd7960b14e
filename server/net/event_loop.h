// One thread's Asio loop, which gives its logic a turn after each round of I/O and when it asks.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <vector>

#include "common/clock.h"
#include "common/worker.h"

namespace mayfly {

class EventLoop {
 public:
  // Returns when it wants to be called again.
  using Turn = std::function<SteadyTime()>;

  boost::asio::io_context& io() { return io_; }

  // Until `stop`.
  void run(Turn turn);
  // Something has happened that the logic should get a turn for.
  void wake() {
    if (!turn_scheduled_) schedule_turn();
  }

  // From within a handler or a turn: runs the I/O that is ready. Tasks and turns wait for later.
  void poll_sockets();

  // These two may be called from any thread.
  void post(Task task);
  void stop() { io_.stop(); }

 private:
  void schedule_turn();
  void take_turn();

  boost::asio::io_context io_{1};
  boost::asio::steady_timer timer_{io_};
  Turn turn_;
  SteadyTime timer_set_for_ = kNever;
  bool turn_scheduled_ = false;
  bool nested_ = false;
  std::vector<Task> put_off_;
};

}  // namespace mayfly
