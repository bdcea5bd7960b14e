#include "server/clients/clients.h"

#include <algorithm>

#include "common/info.h"
#include "common/settings/settings.h"
#include "primary/feeds.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

// With no limit set, this still keeps one command from taking all the machine's memory.
constexpr std::size_t kLargestReply = std::size_t{4} << 30;

constexpr std::string_view kProtectedMode =
    "DENIED mayfly is in protected mode and has no password, so it serves only clients on its own "
    "machine. Set a password or, on a network that you trust, set protected-mode to no.";

}  // namespace

Session& Clients::accept(Endpoints endpoints) {
  auto made = std::make_unique<Session>(node_, ++last_id_, std::move(endpoints));
  Session& session = *sessions_.emplace(last_id_, std::move(made)).first->second;
  const Settings& settings = node_.settings();
  std::string_view refusal;
  if (std::ssize(sessions_) > settings.clients.maxclients) {
    refusal = "ERR max number of clients reached";
  } else if (settings.server.protected_mode && !session.endpoints().is_local &&
             session.login.authenticated) {
    refusal = kProtectedMode;
  }
  ++(refusal.empty() ? counters_.accepted : counters_.rejected);
  if (!refusal.empty()) {
    session.reply.error(refusal);
    session.end_after_reply();
  }
  flush_soon(session);
  return session;
}

Session* Clients::find(std::uint64_t id) {
  const auto found = sessions_.find(id);
  return found == sessions_.end() || found->second->closed() ? nullptr : found->second.get();
}

void Clients::for_each(FunctionRef<void(Session&)> visit) {
  for (const auto& [id, session] : sessions_) {
    if (!session->closed()) visit(*session);
  }
}

std::size_t Clients::reply_limit(const Session& session) const {
  std::size_t limit = kLargestReply;
  if (const auto hard = session.output_limit().hard; hard > 0) {
    limit = static_cast<std::size_t>(hard);
  }
  return memory_limit() == 0 || session.state.no_evict ? limit : std::min(limit, memory_limit());
}

void Clients::close_those_with_held_replies() {
  for_each([](Session& session) {
    if (session.outbox().holding()) session.close();
  });
}

SteadyTime Clients::advance(SteadyTime now) {
  if (now >= next_inspection_) inspect_some(now);
  if (to_flush_.empty()) return kNever;
  const auto passed = node_.roles().gate();
  flushing_.swap(to_flush_);
  // Replicas go first: a reply may be waiting for them.
  std::ranges::partition(flushing_, [](Session* session) { return session->feed() != nullptr; });
  for (Session* session : flushing_) {
    session->outbox().release(node_.repl_log().offset(), passed);
    flush(*session, now);
  }
  flushing_.clear();
  const bool over = memory_limit() > 0 && memory_ > memory_limit();
  if (over) evict_largest();
  return std::ranges::any_of(to_flush_, &Session::closed) ? now : kNever;
}

void Clients::flush_while_busy() {
  const auto passed = node_.roles().gate();
  for (Session* session : std::vector{to_flush_}) {
    if (session->in_command() || session->reply.overflowed()) continue;
    session->outbox().release(node_.repl_log().offset(), passed);
    session->flush();
    // Those that come and go meanwhile must not fill `maxclients`, and lock out SCRIPT KILL.
    if (session->closed() && session->feed() == nullptr && !session->accounting.listed_for_resume) {
      std::erase(to_flush_, session);
      destroy(*session);
    }
  }
}

// A session that is waiting for the gate or the stream stays on the list.
void Clients::flush(Session& session, SteadyTime now) {
  if (!session.reply.overflowed()) session.flush();
  enforce_output_limit(session, now);
  if (session.closed()) return destroy(session);
  count_memory(session);
  session.accounting.listed_for_flush = false;
  if (session.outbox().holding() || session.feed() != nullptr) flush_soon(session);
}

void Clients::destroy(Session& session) {
  node_.forget(session);
  if (session.feed() != nullptr) node_.feeds().close(*session.feed());
  memory_ -= session.accounting.counted_memory;
  sessions_.erase(session.id());
}

void Clients::enforce_output_limit(Session& session, SteadyTime now) {
  if (session.closed()) return;
  const OutputLimit& limit = session.output_limit();
  auto unsent = static_cast<std::int64_t>(session.unsent_bytes());
  // What the backlog would keep anyway costs nothing.
  if (session.feed() != nullptr && unsent <= node_.settings().replication.backlog_size) unsent = 0;
  SteadyTime& since = session.accounting.over_soft_limit_since;
  since = limit.soft > 0 && unsent >= limit.soft ? std::min(since, now) : kNever;
  const bool over_soft = since != kNever && now - since > limit.soft_time;
  const bool overflowed = session.reply.overflowed();
  if (!over_soft && !overflowed && (limit.hard == 0 || unsent < limit.hard)) return;
  if (overflowed && reply_limit(session) == memory_limit()) {
    ++counters_.evicted;
    return session.drop("its replies alone passed maxmemory-clients");
  }
  ++counters_.over_output_limit;
  session.drop("it passed client-output-buffer-limit");
}

void Clients::count_memory(Session& session) {
  const std::size_t memory = session.feed() != nullptr ? 0 : session.memory();
  memory_ += memory - std::exchange(session.accounting.counted_memory, memory);
}

std::size_t Clients::memory_limit() const {
  const Settings& settings = node_.settings();
  const std::int64_t limit = settings.clients.maxmemory_clients;
  return static_cast<std::size_t>(limit >= 0 ? limit : settings.eviction.maxmemory / 100 * -limit);
}

void Clients::evict_largest() {
  Session* largest = nullptr;
  std::size_t evictable = 0;
  for_each([&](Session& session) {
    if (session.state.no_evict || session.feed() != nullptr) return;
    evictable += session.accounting.counted_memory;
    if (largest == nullptr ||
        session.accounting.counted_memory > largest->accounting.counted_memory) {
      largest = &session;
    }
  });
  if (evictable <= memory_limit()) return;
  ++counters_.evicted;
  largest->drop("clients passed maxmemory-clients, and it used the most");
}

// A tenth of the sessions at a time, so each is seen about once a second.
void Clients::inspect_some(SteadyTime now) {
  next_inspection_ = now + 100ms;
  const auto timeout = node_.settings().clients.timeout;
  auto next = sessions_.lower_bound(next_inspected_);
  for (std::size_t left = sessions_.size() / 10 + 16; left > 0 && next != sessions_.end(); --left) {
    Session& session = *(next++)->second;
    const auto idle = now - session.state.last_active;
    const bool waiting = session.type() != ClientType::normal || session.state.monitors ||
                         session.halt() == Session::Halt::blocked ||
                         session.halt() == Session::Halt::parked || session.outbox().holding();
    if (timeout > 0s && idle > timeout && !waiting) session.close();
    if (idle > 2s) session.shed_buffers();
    enforce_output_limit(session, now);
    count_memory(session);
  }
  next_inspected_ = next == sessions_.end() ? 0 : next->first;
}

void Clients::report(Info& info) {
  if (auto clients = info.section(Section::clients)) {
    std::size_t connected = 0;
    std::size_t subscribed = 0;
    std::size_t watching = 0;
    std::size_t largest_input = 0;
    std::size_t largest_output = 0;
    for_each([&](Session& session) {
      if (session.feed() != nullptr) return;
      ++connected;
      subscribed += session.subscribed() ? 1 : 0;
      watching += session.watching.keys.empty() ? 0 : 1;
      largest_input = std::max(largest_input, session.unread_bytes());
      largest_output = std::max(largest_output, session.unsent_bytes());
    });
    clients.gauge("connected_clients", connected);
    clients.gauge("maxclients", node_.settings().clients.maxclients);
    clients.gauge("client_recent_max_input_buffer", largest_input);
    clients.gauge("client_recent_max_output_buffer", largest_output);
    clients.gauge("pubsub_clients", subscribed);
    clients.gauge("watching_clients", watching);
  }
  info.section(Section::memory).gauge("mem_clients_normal", memory_);
  auto stats = info.section(Section::stats);
  stats.counter("total_connections_received", counters_.accepted);
  stats.counter("rejected_connections", counters_.rejected);
  stats.counter("total_net_input_bytes", counters_.bytes_in);
  stats.counter("total_net_output_bytes", counters_.bytes_out);
  stats.counter("total_net_repl_output_bytes", counters_.bytes_to_replicas);
  stats.counter("evicted_clients", counters_.evicted);
  stats.counter("client_query_buffer_limit_disconnections", counters_.over_query_limit);
  stats.counter("client_output_buffer_limit_disconnections", counters_.over_output_limit);
}

}  // namespace mayfly
