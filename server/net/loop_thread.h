// An EventLoop on a thread of its own.
#pragma once

#include <pthread.h>

#include <thread>

#include "server/net/event_loop.h"

namespace mayfly {

class LoopThread {
 public:
  ~LoopThread() { stop(); }

  EventLoop& loop() { return loop_; }

  void start(const char* name, EventLoop::Turn turn) {
    thread_ = std::thread{[this, turn = std::move(turn)] { loop_.run(turn); }};
    pthread_setname_np(thread_.native_handle(), name);
  }

  void stop() {
    loop_.stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  EventLoop loop_;
  std::thread thread_;
};

}  // namespace mayfly
