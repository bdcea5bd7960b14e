#include "server/clients/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "commands/scripting/scripts.h"
#include "common/settings/settings.h"
#include "server/clients/admission.h"
#include "server/clients/blocking.h"
#include "server/clients/clients.h"
#include "server/node.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

// After this much of one client's backlog, the others get their turn.
constexpr std::size_t kFairShare = std::size_t{64} << 10;

constexpr RequestLimits kUnauthenticatedLimits{.max_bulk = 16 << 10, .max_args = 10};

// A web page can make a browser connect to this port, and choose much of what it sends: the method
// and body of an HTTP request, or parts of a TLS handshake.
bool opens_like_a_browser(std::string_view input) {
  if (input.starts_with('*')) return false;
  const auto line = input.substr(0, input.find('\n'));
  return input.starts_with("\x16\x03") || line.ends_with(" HTTP/1.1\r") ||
         line.ends_with(" HTTP/1.0\r");
}

}  // namespace

Dispatcher::Dispatcher(Node& node)
    : node_{node},
      executor_{node.services().executor},
      admission_{node.admission()},
      repl_log_{node.repl_log()} {}

std::size_t Dispatcher::serve(Session& session, std::string_view input,
                              const std::vector<const Batch*>& parsed) {
  const RequestLimits limits{.max_bulk = node_.settings().clients.proto_max_bulk_len};
  if (session.state.last_command == nullptr && opens_like_a_browser(input)) {
    session.drop("it sent an HTTP request or a TLS handshake, where RESP was expected");
  }
  Batch& own = busy_ ? batch_while_busy_ : batch_;
  auto ready = session.login.authenticated ? parsed.begin() : parsed.end();
  std::size_t used = 0;
  while (used < input.size() && session.runnable()) {
    if (used > kFairShare) {
      resume_soon(session);
      break;
    }
    const bool unauthenticated = !session.login.authenticated;
    const Batch& batch = ready != parsed.end() ? **ready++ : own;
    const auto stop = &batch != &own
                          ? Batch::Stop::full
                          : own.parse(session.parser(), input.substr(used), all_commands(),
                                      unauthenticated ? kUnauthenticatedLimits : limits);
    batch.prefetch(node_.keyspace().database(session.db));
    admission_.refresh();
    session.state.last_active = admission_.now();
    const Meter::Burst burst{executor_.meter()};
    for (const auto& item : batch.items()) {
      if (!session.runnable() || !dispatch(session, item)) {
        session.parser().reset();
        return used;
      }
      used += item.size;
    }
    if (!session.login.authenticated) ready = parsed.end();
    if (unauthenticated && session.login.authenticated)
      continue;  // What was too large may not be now.
    if (stop == Batch::Stop::malformed && session.halt() == Session::Halt::none) {
      std::string why = session.parser().error();
      if (unauthenticated && why.starts_with("invalid "))
        why.replace(0, why.find(' '), "unauthenticated");
      session.reply.error("ERR Protocol error: " + why);
      session.end_after_reply();
    }
    if (stop != Batch::Stop::full) break;
  }
  return used;
}

bool Dispatcher::dispatch(Session& session, const Batch::Item& item) {
  const Args args = item.request.args;
  if (args.empty()) {
    if (session.feed() != nullptr) session.feed()->hear(admission_.now());
    return true;
  }
  const Command* command = item.command;
  const CommandFlags flags = command != nullptr ? executor_.flags_of(session, *command) : 0;
  const bool permitted = command != nullptr && session.login.permits(*command, args);
  if (permitted && session.feed() == nullptr && !busy_ &&
      (admission_.must_wait(flags) || executor_.awaits_snapshot(session, *command, args))) {
    session.halt(Session::Halt::parked);
    parked_.push_back(&session);
    parked_under_ = std::max(parked_under_, admission_.paused());
    return false;
  }

  using Replies = ClientState::Replies;
  const bool skipped = session.state.replies == Replies::skip_next;
  if (skipped) session.state.replies = Replies::on;
  const bool is_replica = session.feed() != nullptr;
  const std::size_t reply_start = session.reply.position();

  if (command == nullptr) {
    refuse_unresolved(session, args);
  } else if (!permitted) {
    const auto nesting = session.transaction ? Nesting::transaction : Nesting::none;
    executor_.refuse(session, command, session.forbidden(*command, args, nesting));
  } else if (busy_ && !command->has(kAllowBusy)) {
    executor_.refuse(session, command, node_.services().scripts.busy_error());
  } else if (!command->has(kWhileSubscribed) && session.reply.protocol() == Protocol::resp2 &&
             session.subscribed()) {
    executor_.refuse(session, command,
                     fmt::format("ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / "
                                 "PING / QUIT / RESET are allowed in this context",
                                 command->name));
  } else if (const auto refusal = admission_.refusal(flags); !refusal.empty()) {
    executor_.refuse(session, command, refusal);
  } else {
    if (admission_.holds(flags) && !Executor::queues(session, *command)) session.outbox().hold();
    execute(session, *command, item.request);
  }

  // A replica's connection carries the stream, which no reply may get into.
  if (skipped || is_replica || session.state.replies != Replies::on) {
    session.outbox().bytes().truncate(reply_start);
    if (session.halt() == Session::Halt::blocked) node_.blocking().mute(session);
  }
  finish_command(session, command);
  return true;
}

void Dispatcher::execute(Session& session, const Command& command, Request request) {
  Access access = admission_.access();
  access.touches = !session.state.no_touch;
  const Offset before = repl_log_.offset();
  session.state.last_command = &command;
  session.begin_command();
  executor_.execute(session, command, request, access);
  if (repl_log_.offset() != before) session.state.last_write = repl_log_.offset();
}

// The body of an HTTP request would read as commands.
void Dispatcher::refuse_unresolved(Session& session, Args args) {
  if (equals_ignoring_case(args[0], "post") || equals_ignoring_case(args[0], "host:")) {
    return session.drop("it sent an HTTP request");
  }
  const Command* named = all_commands().find(args[0]);
  executor_.refuse(session, named, all_commands().explain_unresolved(args));
}

void Dispatcher::finish_command(Session& session, const Command* command) {
  session.end_command();
  if (session.reply.overflowed()) session.end_after_reply();
  if (busy_) return;
  if (!deferred_.empty()) {
    for (const Task& task : std::exchange(deferred_, {})) task();
  }
  if (command == nullptr) return;
  if (!command->has(kReadOnly)) node_.blocking().serve_ready_keys();
  if (!command->has(kFast | kBrief)) admission_.refresh();
}

void Dispatcher::serve_others() {
  busy_ = true;
  node_.environment().poll_sockets();
  node_.clients().flush_while_busy();
  busy_ = false;
}

void Dispatcher::resume_soon(Session& session) {
  if (!std::exchange(session.accounting.listed_for_resume, true)) to_resume_.push_back(&session);
}

SteadyTime Dispatcher::advance(SteadyTime now) {
  const bool waits_less = !admission_.must_wait(kWrite) || admission_.paused() < parked_under_;
  parked_under_ = admission_.paused();
  if (!parked_.empty() && waits_less) {
    for (Session* session : std::exchange(parked_, {})) {
      session->halt(Session::Halt::none);
      resume_soon(*session);
    }
  }
  if (!to_resume_.empty()) {
    for (Session* session : std::exchange(to_resume_, {})) {
      session->accounting.listed_for_resume = false;
      if (!session->closed()) session->resume();
    }
  }
  return has_work() ? now : kNever;
}

void Dispatcher::forget(Session& session) {
  if (!session.closed()) return;
  if (session.accounting.listed_for_resume) std::erase(to_resume_, &session);
  std::erase(parked_, &session);
}

}  // namespace mayfly
