#include "server/net/event_loop.h"

#include <boost/asio/post.hpp>

namespace mayfly {

void EventLoop::run(Turn turn) {
  turn_ = std::move(turn);
  stir();
  io_.run();
}

void EventLoop::post(Task task) {
  boost::asio::post(io_, [this, task = std::move(task)] {
    task();
    stir();
  });
}

// It runs after the handlers that are ready now, so one turn serves a whole round of them.
void EventLoop::schedule_turn() {
  stirred_ = true;
  boost::asio::post(io_, [this] { take_turn(); });
}

// Setting the timer is a system call, so it is only ever moved earlier.
void EventLoop::take_turn() {
  stirred_ = false;
  const SteadyTime next = turn_();
  if (next <= std::chrono::steady_clock::now()) return stir();
  if (next >= timer_set_for_) return;
  timer_set_for_ = next;
  timer_.expires_at(next);
  timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (cancelled) return;
    timer_set_for_ = kNever;
    stir();
  });
}

}  // namespace mayfly
