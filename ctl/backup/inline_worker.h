// A Worker with no thread, for tools that use a node's parts.
#pragma once

#include <utility>
#include <vector>

#include "common/worker.h"

namespace mayfly::ctl {

// A job runs at once, and its completion at the next `wait_until_idle`.
class InlineWorker final : public Worker {
 public:
  void post(Task job, Task then) override {
    job();
    if (then) completions_.push_back(std::move(then));
  }
  void wait_until_idle() override {
    for (const Task& then : std::exchange(completions_, {})) then();
  }

 private:
  std::vector<Task> completions_;
};

}  // namespace mayfly::ctl
