// Runs a client's command once it has been admitted, with its reply behind the reply gate.
#pragma once

#include <vector>

#include "commands/executor.h"
#include "common/worker.h"
#include "primary/reply_gate.h"
#include "server/clients/session.h"
#include "server/dispatch/admission.h"

namespace mayfly {

class CommandRunner {
 public:
  CommandRunner(const Admission& admission, Executor& executor, const ReplyGate& gate,
                const ReplicationLog& repl_log)
      : admission_{admission}, executor_{executor}, gate_{gate}, repl_log_{repl_log} {}

  // `flags` are those that it was admitted with. Session::end_command must follow.
  [[gnu::always_inline]] void run(Session& session, const Command& command, CommandFlags flags,
                                  Request request) {
    if (!Executor::queues(session, command)) gate_.before_reply(session.outbox(), flags);
    Access access = admission_.access();
    access.touches = !session.state.no_touch;
    if (admission_.import().is_by(session)) access.expired = ExpiredKeys::show;
    const Offset before = repl_log_.offset();
    session.state.last_command = &command;
    session.begin_command();
    executor_.execute(session, command, request, access);
    if (repl_log_.offset() != before) session.state.last_write = repl_log_.offset();
  }

  // Runs the task once the current command, or the transaction around it, has ended.
  void after_command(Task task) { deferred_.push_back(std::move(task)); }
  void run_deferred() {
    if (deferred_.empty()) return;
    for (const Task& task : std::exchange(deferred_, {})) task();
  }

 private:
  const Admission& admission_;
  Executor& executor_;
  const ReplyGate& gate_;
  const ReplicationLog& repl_log_;
  std::vector<Task> deferred_;
};

}  // namespace mayfly
