// Work that must not run on the keyspace thread, such as waiting for a disk.
#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace mayfly {

using Task = std::function<void()>;

// Runs jobs one at a time, in order: on a thread in a server, at a chosen moment in a simulation.
class Worker {
 public:
  virtual ~Worker() = default;

  // Runs and destroys `job` on the worker, then runs `then`, if any, on the thread that posted it.
  virtual void post(Task job, Task then) = 0;

  // Blocks until the jobs posted so far are done, and runs their `then`s. Only SAVE and shutdown
  // can afford that wait.
  virtual void wait_until_idle() = 0;
};

// Makes completions do nothing once the object that holds this is gone.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  Task guard(Task task) const {
    return [alive = std::weak_ptr{token_}, task = std::move(task)] {
      if (!alive.expired()) task();
    };
  }

 private:
  std::shared_ptr<bool> token_ = std::make_shared<bool>();
};

}  // namespace mayfly
