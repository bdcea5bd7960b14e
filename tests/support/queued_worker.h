// A Worker whose jobs run in the simulation's one thread, in order, each after some delay.
#pragma once

#include <deque>

#include "tests/support/timeline.h"

namespace mayfly {

class QueuedWorker final : public Worker {
 public:
  explicit QueuedWorker(Timeline& timeline) : timeline_{timeline} {}

  // Drops what is queued, and from now on serves that loop, if any.
  void serve(Loop* loop);
  void set_lag(Duration most) { lag_ = most; }
  // While it is stalled, only `wait_until_idle` runs jobs.
  void set_stalled(bool stalled);
  // Runs the jobs, but not their completions.
  void finish_jobs();

  void post(Task job, Task then) override;
  void wait_until_idle() override;

 private:
  struct Posted {
    Task job;
    Task then;
  };

  void schedule();
  void run_job();
  void complete();

  Timeline& timeline_;
  Loop* loop_ = nullptr;
  Duration lag_{0};
  std::deque<Posted> jobs_;
  std::deque<Task> completions_;
  bool scheduled_ = false;
  bool stalled_ = false;
};

}  // namespace mayfly
