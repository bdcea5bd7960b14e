// Takes sessions' requests through admission to the executor, a batch at a time.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "commands/batch.h"
#include "common/part.h"
#include "common/worker.h"
#include "server/clients/admission.h"

namespace mayfly {

class Executor;
class Node;
class ReplicationLog;

class Dispatcher final : public Part {
 public:
  explicit Dispatcher(Node& node);

  // Runs requests from the front of `input` while the session can, for one fair share. Returns the
  // bytes used. The first of them may have been `parsed` already.
  std::size_t serve(Session& session, std::string_view input,
                    const std::vector<const Batch*>& parsed);
  // From within a script that has run too long: answers other clients, mostly with BUSY.
  void serve_others();
  // Runs one that has been admitted. Session::end_command must follow.
  void execute(Session& session, const Command& command, Request request);

  void resume_soon(Session& session);
  bool has_work() const { return !to_resume_.empty(); }

  // Runs the task once the current command, or the transaction around it, has ended.
  void after_command(Task task) { deferred_.push_back(std::move(task)); }

  SteadyTime advance(SteadyTime now) override;
  void forget(Session& session) override;

 private:
  // Returns false if the request has to wait.
  bool dispatch(Session& session, const Batch::Item& item);
  void refuse_unresolved(Session& session, Args args);
  void finish_command(Session& session, const Command* command);

  Node& node_;
  Executor& executor_;
  Admission& admission_;
  ReplicationLog& repl_log_;
  Batch batch_;
  Batch batch_while_busy_;
  bool busy_ = false;
  std::vector<Session*> to_resume_;
  std::vector<Session*> parked_;
  Pause parked_under_ = Pause::none;
  std::vector<Task> deferred_;
};

}  // namespace mayfly
