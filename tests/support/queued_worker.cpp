#include "tests/support/queued_worker.h"

#include <utility>

namespace mayfly {

void QueuedWorker::serve(Loop* loop) {
  loop_ = nullptr;
  std::exchange(jobs_, {});
  std::exchange(completions_, {});
  loop_ = loop;
  scheduled_ = false;
}

void QueuedWorker::set_stalled(bool stalled) {
  stalled_ = stalled;
  schedule();
}

void QueuedWorker::post(Task job, Task then) {
  if (loop_ == nullptr) return;
  jobs_.push_back({std::move(job), std::move(then)});
  schedule();
}

void QueuedWorker::finish_jobs() {
  while (!jobs_.empty()) run_job();
}

void QueuedWorker::wait_until_idle() {
  finish_jobs();
  complete();
}

// A job and its completion are separate events, so that a crash can come between them.
void QueuedWorker::schedule() {
  if (stalled_ || jobs_.empty() || std::exchange(scheduled_, true)) return;
  loop_->at(timeline_.now() + timeline_.up_to(lag_), [this] {
    scheduled_ = false;
    if (stalled_ || jobs_.empty()) return;
    run_job();
    loop_->at(timeline_.now() + timeline_.up_to(lag_), [this] { complete(); });
    schedule();
  });
}

void QueuedWorker::run_job() {
  Posted next = std::move(jobs_.front());
  jobs_.pop_front();
  next.job();
  if (next.then) completions_.push_back(std::move(next.then));
}

void QueuedWorker::complete() {
  while (!completions_.empty()) {
    const Task then = std::move(completions_.front());
    completions_.pop_front();
    then();
    loop_->wake();
  }
}

}  // namespace mayfly
