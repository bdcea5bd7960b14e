#include "server/dispatch/blocking.h"

#include <algorithm>
#include <utility>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "common/info.h"
#include "server/dispatch/command_runner.h"
#include "store/keyspace.h"

namespace mayfly {

Blocking::Blocking(const Services& services, Admission& admission, CommandRunner& runner)
    : Part{Phase::commands}, services_{services}, admission_{admission}, runner_{runner} {
  services.keyspace.observe(*this);
}

void Blocking::wait_for_keys(Session& session, Request request, Args keys, ValueType type,
                             Milliseconds timeout) {
  if (const auto waiting = waiters_.find(&session); waiting != waiters_.end()) {
    waiting->second.asked_again = true;
    return;
  }
  Waiter& waiter = add(session, timeout);
  waiter.request.emplace(request.args);
  waiter.type = type;
  waiter.db = session.db;
  for (const auto key : keys) {
    std::string name{key};
    Line& line = keys_.find_or_add(waiter.db, name).line;
    if (!line.empty() && line.back() == &waiter) continue;
    waiter.places.emplace_back(std::move(name), line.insert(line.end(), &waiter));
  }
}

void Blocking::wait_until(Session& session, Attempt attempt, Milliseconds timeout) {
  add(session, timeout).attempt = std::move(attempt);
  attempting_.push_back(&session);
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
  serve_ready_keys();
  if (waiters_.empty()) return kNever;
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
  return timeouts_.empty() ? kNever : timeouts_.begin()->first;
}

void Blocking::report(Info& info) {
  auto clients = info.section(Section::clients);
  clients.gauge("clients_in_timeout_table", timeouts_.size());
  clients.gauge("total_blocking_keys", keys_.size());
}

void Blocking::forget(Session& session) {
  if (waiters_.contains(&session)) remove(session);
}

void Blocking::changed(DbIndex db, std::string_view key, Event /*event*/) {
  Key* waited = keys_.find(db, key);
  if (waited != nullptr && !std::exchange(waited->ready, true)) ready_.emplace_back(db, key);
}

void Blocking::replaced(DbIndex db) {
  keys_.for_each(db, [&](const std::string& key, Key&) { changed(db, key, {}); });
}

void Blocking::Waiter::discard_if_muted(std::size_t reply_start) const {
  if (muted) session->outbox().bytes().truncate(reply_start);
}

Blocking::Waiter& Blocking::add(Session& session, Milliseconds timeout) {
  constexpr Milliseconds kAsGoodAsForever = 24h * 365 * 100;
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
    Line& line = keys_.find(waiter.db, name)->line;
    line.erase(place);
    if (line.empty()) keys_.erase(waiter.db, name);
  }
  if (waiter.timeout) timeouts_.erase(*waiter.timeout);
  if (waiter.attempt) std::erase(attempting_, &session);
  waiters_.erase(&session);
}

void Blocking::release(Session& session) {
  remove(session);
  session.state.last_active = services_.clock.steady();  // Or `timeout` could close it unanswered.
  session.halt(Session::Halt::none);
  session.flush_soon();
  session.resume_soon();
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
  if (admission_.must_wait(kWrite) || !admission_.refusal(kWrite).empty()) return false;
  Access access = admission_.access();
  access.reading = false;
  Line& line = keys_.find(db, key)->line;
  for (auto next = line.begin();;) {
    const Entry* entry = DbView{services_.keyspace, db, access}.peek(key);
    if (entry == nullptr) return true;
    Waiter& waiter = **next;
    const bool last = ++next == line.end();
    Session& session = *waiter.session;
    if (waiter.type == entry->type() && !session.closed()) {
      const Request request = waiter.request->view();
      const Command& command = *services_.table.resolve(request.args);
      if (services_.executor.awaits_snapshot(session, command, request.args)) return false;
      waiter.asked_again = false;
      if (services_.executor.awaits_migration(session, command, request.args)) return false;
      const std::size_t reply_start = session.reply.position();
      const Meter::Repeat repeat{services_.executor.meter()};
      // The user may have lost the right while it waited.
      const auto error = session.forbidden(command, request.args, Nesting::none);
      error.empty() ? runner_.run(session, command, kWrite, request) : session.reply.error(error);
      waiter.discard_if_muted(reply_start);
      session.end_command();
      if (!waiter.asked_again) release(session);
    }
    if (last) return true;
  }
}

}  // namespace mayfly
