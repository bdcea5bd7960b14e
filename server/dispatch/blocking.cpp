#include "server/dispatch/blocking.h"

#include <algorithm>
#include <utility>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "common/info.h"
#include "server/dispatch/command_runner.h"
#include "server/shard/router.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

constexpr Milliseconds kAsGoodAsForever = 24h * 365 * 100;

}  // namespace

Blocking::Blocking(const Services& services, Admission& admission, CommandRunner& runner,
                   Router& router)
    : Part{Phase::waiters},
      services_{services},
      admission_{admission},
      runner_{runner},
      router_{router} {}

void Blocking::wait_for_keys(Session& session, const KeyWait& wait) {
  if (const auto waiting = waiters_.find(&session); waiting != waiters_.end()) {
    waiting->second.asked_again = true;
    return retry_after(waiting->second, wait.retry_after);
  }
  // Until now, writes have been spared the cost of telling this class.
  services_.keyspace.observe(*this);
  Waiter& waiter = add(session, wait.timeout);
  retry_after(waiter, wait.retry_after);
  waiter.request.emplace(wait.request.args);
  waiter.type = wait.type;
  waiter.needs_keys = wait.needs_keys;
  waiter.reply_at_timeout = wait.reply_at_timeout;
  waiter.db = session.db;
  for (const auto key : wait.keys) {
    std::string name{key};
    Key& waited = keys_.find_or_add(waiter.db, name);
    Line& line = waited.line;
    if (!line.empty() && line.back() == &waiter) continue;
    if (waiter.needs_keys && waited.needed_by++ == 0) ++needed_keys_;
    waiter.places.emplace_back(std::move(name), line.insert(line.end(), &waiter));
  }
}

void Blocking::wait_until(Session& session, Attempt attempt, Milliseconds timeout) {
  add(session, timeout).attempt = std::move(attempt);
  attempting_.push_back(&session);
}

bool Blocking::reply_or_wait(Call& call, Attempt attempt, Milliseconds timeout) {
  if (attempt(call.reply(), services_.executor.nested() ? Time::is_up : Time::remains))
    return false;
  wait_until(Session::of(call), std::move(attempt), timeout);
  return true;
}

void Blocking::mute(Session& session) { waiters_.at(&session).muted = true; }

bool Blocking::unblock(Session& session, std::string_view error) {
  const auto found = waiters_.find(&session);
  if (found == waiters_.end()) return false;
  const std::size_t reply_start = session.reply.position();
  if (!error.empty()) {
    session.reply.error(error);
  } else if (found->second.attempt) {
    found->second.attempt(session.reply, Time::is_up);
  } else if (found->second.reply_at_timeout != nullptr) {
    found->second.reply_at_timeout(session.reply);
  } else {
    session.reply.null_array();
  }
  found->second.discard_if_muted(reply_start);
  release(session);
  return true;
}

// SHUTDOWN waits here too, and is left waiting, since it is what demotes a group's primary.
void Blocking::unblock_for_demotion() {
  constexpr std::string_view kError =
      "UNBLOCKED force unblock from blocking operation, instance state changed (master -> "
      "replica?)";
  std::vector<Session*> blocked;
  for (const auto& [session, waiter] : waiters_) {
    if (session->state.last_command->has(kBlocking)) blocked.push_back(session);
  }
  for (Session* session : blocked) unblock(*session, kError);
}

SteadyTime Blocking::advance(SteadyTime now) {
  while (!retries_.empty() && retries_.begin()->first <= now) {
    Waiter& waiter = waiters_.at(retries_.begin()->second);
    retry_after(waiter, 0ms);
    for (const auto& [name, place] : waiter.places) note_ready(waiter.db, name);
  }
  // Since admission last looked, a replica may have begun to load a snapshot.
  if (!ready_.empty()) admission_.refresh();
  serve_ready_keys();
  if (waiters_.empty()) return kNever;
  if (std::exchange(routed_under_, router_.edition()) != router_.edition()) redirect_waiters();
  for (Session* session : std::vector{attempting_}) {
    const Waiter& waiter = waiters_.at(session);
    const std::size_t reply_start = session->reply.position();
    if (!waiter.attempt(session->reply, Time::remains)) continue;
    waiter.discard_if_muted(reply_start);
    release(*session);
  }
  while (!timeouts_.empty() && timeouts_.begin()->first <= now) {
    unblock(*timeouts_.begin()->second, {});
  }
  const auto earliest = [](const Timeouts& all) {
    return all.empty() ? kNever : all.begin()->first;
  };
  return std::min(earliest(timeouts_), earliest(retries_));
}

void Blocking::report(Info& info) {
  auto clients = info.section(Section::clients);
  clients.gauge("clients_in_timeout_table", timeouts_.size());
  clients.gauge("total_blocking_keys", keys_.size());
  clients.gauge("total_blocking_keys_on_nokey", needed_keys_);
}

void Blocking::forget(Session& session) {
  if (waiters_.contains(&session)) remove(session);
}

// A change with no name, such as an acknowledgement, gives nobody anything to read.
void Blocking::changed(DbIndex db, std::string_view key, const Event& event) {
  if (!event.name.empty()) note_ready(db, key);
}

void Blocking::removed(DbIndex db, std::string_view key, Cause /*cause*/) { note_ready(db, key); }

void Blocking::note_ready(DbIndex db, std::string_view key) {
  Key* waited = keys_.find(db, key);
  if (waited != nullptr && !std::exchange(waited->ready, true)) ready_.emplace_back(db, key);
}

void Blocking::replaced(DbIndex db) {
  keys_.for_each(db, [&](const std::string& key, Key&) { note_ready(db, key); });
}

void Blocking::retry_after(Waiter& waiter, Milliseconds delay) {
  if (waiter.retry) retries_.erase(*std::exchange(waiter.retry, std::nullopt));
  if (delay > 0ms && delay < kAsGoodAsForever) {
    waiter.retry = retries_.emplace(services_.clock.steady() + delay, waiter.session);
  }
}

void Blocking::Waiter::discard_if_muted(std::size_t reply_start) const {
  if (muted) session->outbox().bytes().truncate(reply_start);
}

Blocking::Waiter& Blocking::add(Session& session, Milliseconds timeout) {
  Waiter& waiter = waiters_[&session];
  waiter.session = &session;
  if (timeout > 0ms && timeout < kAsGoodAsForever) {
    waiter.timeout = timeouts_.emplace(services_.clock.steady() + timeout, &session);
  }
  session.halt(Session::Halt::blocked);
  return waiter;
}

void Blocking::remove(Session& session) {
  const Waiter& waiter = waiters_.at(&session);
  for (const auto& [name, place] : waiter.places) {
    Key& waited = *keys_.find(waiter.db, name);
    if (waiter.needs_keys && --waited.needed_by == 0) --needed_keys_;
    waited.line.erase(place);
    if (waited.line.empty()) keys_.erase(waiter.db, name);
  }
  if (waiter.timeout) timeouts_.erase(*waiter.timeout);
  if (waiter.retry) retries_.erase(*waiter.retry);
  if (waiter.attempt) std::erase(attempting_, &session);
  waiters_.erase(&session);
}

void Blocking::release(Session& session) {
  remove(session);
  // A session that had waited for long would otherwise be closed as idle before it got its reply.
  session.state.last_active = services_.clock.steady();
  session.halt(Session::Halt::none);
  session.flush_soon();
  session.resume_soon();
}

// A client that waits for a key would never hear of it once the slot has gone to another shard.
void Blocking::redirect_waiters() {
  if (!router_.sharded()) return;
  std::vector<std::pair<Session*, std::string>> misrouted;
  for (const auto& [session, waiter] : waiters_) {
    if (!waiter.request) continue;
    const Args args = waiter.request->view().args;
    if (router_.route(*session, *services_.table.resolve(args), args, false) ==
        Router::Verdict::refuse) {
      misrouted.emplace_back(session, router_.error());
    }
  }
  for (const auto& [session, error] : misrouted) unblock(*session, error);
}

// Serving one client can make another key ready, as BLMOVE does.
void Blocking::serve() {
  while (!ready_.empty()) {
    const auto [db, key] = ready_.front();
    if (Key* waited = keys_.find(db, key)) {
      waited->ready = false;
      if (!serve_line(db, key)) return;
    }
    ready_.pop_front();
  }
}

bool Blocking::serve_line(DbIndex db, const std::string& key) {
  Access access = admission_.access();
  access.reading = false;
  Key& waited = *keys_.find(db, key);
  Line& line = waited.line;
  for (auto next = line.begin();;) {
    const Entry* entry = DbView{services_.keyspace, db, access}.peek(key);
    if (entry == nullptr && waited.needed_by == 0) return true;
    Waiter& waiter = **next;
    const bool last = ++next == line.end();
    Session& session = *waiter.session;
    const bool has_type = entry != nullptr && entry->type() == waiter.type;
    if ((has_type || waiter.needs_keys) && !session.closed()) {
      const Request request = waiter.request->view();
      const Command& command = *services_.table.resolve(request.args);
      // A read is served on a replica too.
      const CommandFlags flags = command.flags & (kWrite | kReadOnly);
      const auto route = router_.active() ? router_.route(session, command, request.args, false)
                                          : Router::Verdict::serve;
      if (route == Router::Verdict::wait) return false;
      if (route == Router::Verdict::refuse) {
        unblock(session, router_.error());
        if (last) return true;
        continue;
      }
      if (admission_.must_wait(flags) || !admission_.refusal(flags).empty()) return false;
      waiter.asked_again = false;
      if (services_.executor.awaits_migration(session, command, request.args)) return false;
      const std::size_t reply_start = session.reply.position();
      const Meter::Repeat repeat{services_.executor.meter()};
      // The user may have lost the right while it waited.
      const auto error = session.forbidden(command, request.args, Nesting::none);
      error.empty() ? runner_.run(session, command, flags, request) : session.reply.error(error);
      waiter.discard_if_muted(reply_start);
      session.end_command();
      if (!waiter.asked_again) release(session);
    }
    if (last) return true;
  }
}

}  // namespace mayfly
