#include "server/tracking/tracking.h"

#include <algorithm>
#include <utility>

#include "commands/executor.h"
#include "common/info.h"
#include "common/settings/settings.h"
#include "common/time_budget.h"
#include "store/keyspace.h"

namespace mayfly {

Tracker* Tracking::find(const Session& session) {
  const auto found = trackers_.find(session.id());
  return found == trackers_.end() ? nullptr : &found->second;
}

// A node on which nobody tracks pays nothing for it.
Tracker& Tracking::enable(Session& session) {
  services_.keyspace.observe(*this);
  session.observer = this;
  return trackers_.try_emplace(session.id(), session, clients_).first->second;
}

void Tracking::forget(Session& session) {
  Tracker* tracker = find(session);
  if (tracker == nullptr) return;
  broadcasts_.unsubscribe(*tracker);
  session.observer = nullptr;
  session.state.tracking.reset();
  trackers_.erase(session.id());
  if (trackers_.empty()) drop_keys();
}

// A script's own keys do not count, only those that its commands read.
void Tracking::ran(Call& call) {
  Session& session = Session::of(call);
  Tracker& tracker = *find(session);
  const Command& command = call.command();
  just_flushed_ = false;
  if (command.has(kReadOnly) && !command.has(kRunsScript) && tracker.remembers_reads()) {
    command.keys.for_each(call.args(), [&](std::string_view key) { remember(tracker, call, key); });
  }
  const bool ended_request = services_.executor.idle() && !session.transaction;
  if (ended_request && !command.name.starts_with("client|")) tracker.caching_given = false;
}

void Tracking::remember(const Tracker& reader, const Call& call, std::string_view key) {
  const auto unnoticed = Access::unnoticed(call.now(), ExpiredKeys::hide);
  const Entry* entry = DbView{services_.keyspace, call.db().index(), unnoticed}.peek(key);
  const std::size_t held = keys_.weight();
  const Deadline changes_at =
      entry != nullptr ? std::min(entry->deadline(), entry->field_deadline()) : Deadline{};
  keys_.add(key, reader.session.id(), changes_at,
            [this](std::uint64_t id) { return trackers_.contains(id); });
  // Far over the limit, as after lowering it, a read pays only for what it added.
  while (over_limit() && keys_.weight() > held) tell_readers(keys_.take_oldest(), Agent::node);
}

bool Tracking::over_limit() const {
  const std::int64_t limit = services_.settings.scripting.tracking_max_keys;
  return limit > 0 && std::cmp_greater(keys_.weight(), limit);
}

void Tracking::changed(DbIndex /*db*/, std::string_view key, const Event& event) {
  invalidate(key, event.name == "hexpired" ? Agent::node : Agent::command);
}

void Tracking::removed(DbIndex /*db*/, std::string_view key, Cause cause) {
  const bool asked = cause == Cause::deleted || cause == Cause::unlinked || cause == Cause::moved;
  invalidate(key, asked ? Agent::command : Agent::node);
}

void Tracking::replaced(DbIndex /*db*/) { invalidate_all(); }

void Tracking::invalidate_all() {
  if (std::exchange(just_flushed_, true)) return;
  drop_keys();
  for (auto& [id, tracker] : trackers_) tracker.invalidate_all();
}

void Tracking::invalidate(std::string_view key, Agent agent) {
  if (trackers_.empty()) return;
  broadcasts_.note(key, agent == Agent::command);
  if (const auto taken = keys_.take(key)) tell_readers(*taken, agent);
}

void Tracking::tell_readers(const TrackedKeys::Taken& taken, Agent agent) {
  const std::string_view key = taken.key;
  for (const std::uint64_t id : taken.readers) {
    const auto found = trackers_.find(id);
    if (found == trackers_.end() || found->second.mode == Tracker::Mode::broadcast) continue;
    Tracker& tracker = found->second;
    if (agent == Agent::node || !tracker.ignores_change_now()) tracker.invalidate({&key, 1});
  }
}

void Tracking::drop_keys() {
  if (keys_.size() == 0) return;
  auto doomed = std::make_shared<TrackedKeys>(std::exchange(keys_, {}));
  free_worker_.post([doomed = std::move(doomed)]() mutable { doomed.reset(); }, {});
}

// A node that may not delete only hides an expired key or field, and its DEL may be long in coming.
// So the deadline itself invalidates.
SteadyTime Tracking::advance(SteadyTime now) {
  if (trackers_.empty()) return kNever;
  just_flushed_ = false;
  broadcasts_.send();
  const UnixTime time = services_.clock.now();
  TimeBudget budget{services_.clock};
  while (keys_.first_deadline().is_due(time) || over_limit()) {
    tell_readers(keys_.first_deadline().is_due(time) ? keys_.take_soonest() : keys_.take_oldest(),
                 Agent::node);
    if (!budget.step()) return now;
  }
  const Milliseconds left{keys_.first_deadline().ms() - unix_ms(time)};
  return left < 1s ? now + left + 1ms : kNever;
}

void Tracking::report(Info& info) {
  info.section(Section::clients).gauge("tracking_clients", trackers_.size());
  auto stats = info.section(Section::stats);
  stats.gauge("tracking_total_keys", keys_.size());
  stats.gauge("tracking_total_items", keys_.readers());
  stats.gauge("tracking_total_prefixes", broadcasts_.size());
}

}  // namespace mayfly
