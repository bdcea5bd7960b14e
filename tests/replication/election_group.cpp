#include "tests/replication/election_group.h"

#include <algorithm>

namespace mayfly::election {
namespace {

using Log = SimulatedGroup::Log;

constexpr Duration kTick = 100ms;

bool starts_with(const Log& log, const Log& prefix) {
  return log.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), log.begin());
}

}  // namespace

Group test_group(std::size_t size, MemberId self, Milliseconds timeout) {
  std::vector<std::string> names;
  for (MemberId id = 0; id < size; ++id) names.push_back("n" + std::to_string(id) + ":1");
  return *Group::make("mayfly", names, names[self], timeout);
}

SimulatedGroup::SimulatedGroup(std::size_t size, std::uint64_t seed)
    : random_{seed}, members_(size) {}

LogPosition SimulatedGroup::end_of(const Log& log) const {
  if (log.empty()) return {};
  const Term term{log.back() >> 32};
  const auto known = identities_.find(term);
  return {term, Offset{} + log.size(), known == identities_.end() ? Identity{} : known->second};
}

SteadyTime SimulatedGroup::clock(MemberId id) const {
  return SteadyTime{1h * (id + 1)} +
         std::chrono::duration_cast<Duration>(now_ * members_[id].clock_rate);
}

void SimulatedGroup::start(MemberId id) {
  Member& member = members_[id];
  const Rank loaded{end_of(member.log), !member.log.empty()};
  member.election = std::make_unique<Election>(
      test_group(size(), id, member.timeout),
      Start{member.ballot, loaded, member.from_aof, "boot", random_(), member.profile}, clock(id));
  member.exchange = std::make_unique<Exchange>(LocalState{loaded, clock(id), Durability::machine});
  step(id);
  post(id, Thread::keyspace, up_to(kTick), [this, id] { tick(id); });
}

void SimulatedGroup::start_all() {
  for (MemberId id = 0; id < size(); ++id) {
    if (!members_[id].election) start(id);
  }
}

void SimulatedGroup::crash(MemberId id, Loss loss) {
  Member& member = members_[id];
  ++member.life;
  member.election.reset();
  member.commit.reset();
  member.applied = {};
  member.frozen_until = member.busy_until = {};
  if (loss == Loss::nothing) return;
  member.damaged = true;
  member.from_aof = false;
  member.log.resize(loss == Loss::tail ? random_.below(member.log.size() + 1) : 0);
  if (loss == Loss::everything) member.ballot.reset();
}

void SimulatedGroup::isolate(MemberId id) {
  for (MemberId other = 0; other < size(); ++other) cut_[id][other] = cut_[other][id] = true;
}

void SimulatedGroup::step(MemberId id) {
  Member& member = members_[id];
  Output output = member.exchange->step(*member.election, clock(id));
  check_leadership(id, output.desired_role);
  for (Message& message : output.messages) {
    const MemberId to = message.to;
    transmit(id, to, Thread::election, [this, message = std::move(message)] {
      require(static_cast<bool>(members_[message.to].election->receive(message)),
              "a member's message was refused");
      step(message.to);
    });
  }
  if (output.ballot) {
    post(id, Thread::election, up_to(conditions.max_sync), [=, this, ballot = *output.ballot] {
      members_[id].ballot = ballot;
      members_[id].from_aof = true;
      members_[id].damaged = ballot.recovering;
      members_[id].election->ballot_saved();
      step(id);
    });
  }
  if (output.wake_keyspace_thread)
    post(id, Thread::keyspace, 100us, [this, id] { apply_role(id); });

  require(output.wake_at > clock(id), "a member asked to be woken in the past");
  const auto sleep = (output.wake_at - clock(id)) / member.clock_rate + 1us;
  post(id, Thread::election, std::chrono::duration_cast<Duration>(sleep),
       [this, id, alarm = ++member.alarm] {
         if (members_[id].alarm == alarm) step(id);
       });
}

void SimulatedGroup::post(MemberId id, Thread thread, Duration delay,
                          std::function<void()> action) {
  events_.emplace(now_ + delay, Event{id, members_[id].life, thread, std::move(action)});
}

void SimulatedGroup::transmit(MemberId from, MemberId to, Thread thread,
                              std::function<void()> action) {
  if (cut_[from][to] || random_.chance(conditions.loss)) return;
  // A straggler may reach a later run of its receiver.
  if (random_.chance(conditions.stragglers)) {
    events_.emplace(now_ + up_to(3s), Event{to, UINT64_MAX, thread, action});
  }
  post(to, thread, up_to(conditions.max_delay), std::move(action));
}

Duration SimulatedGroup::up_to(Duration limit) {
  return Duration{1 + random_.below(static_cast<std::uint64_t>(limit.count()))};
}

void SimulatedGroup::run_for(Duration time) {
  run_until([] { return false; }, time);
}

bool SimulatedGroup::run_until(const std::function<bool()>& done, Duration limit) {
  const Duration end = now_ + limit;
  while (!done()) {
    if (events_.empty() || events_.begin()->first > end || !breach_.empty()) {
      now_ = end;
      return false;
    }
    auto next = events_.extract(events_.begin());
    now_ = next.key();
    const Event& event = next.mapped();
    const Member& member = members_[event.member];
    if (!member.election || (event.life != member.life && event.life != UINT64_MAX)) continue;
    next.key() = event.thread == Thread::keyspace ? std::max(member.frozen_until, member.busy_until)
                                                  : member.frozen_until;
    if (next.key() > now_) {
      events_.insert(std::move(next));
    } else {
      event.action();
    }
  }
  return true;
}

bool SimulatedGroup::commit_a_write(Duration limit) {
  return run_until([this, before = serial_] { return last_committed_write_ > before; }, limit);
}

bool SimulatedGroup::has_lease(MemberId id) const {
  return members_[id].election && members_[id].exchange->desired_role().has_lease(clock(id));
}

std::optional<MemberId> SimulatedGroup::primary() const {
  for (MemberId id = 0; id < size(); ++id) {
    if (has_lease(id)) return id;
  }
  return std::nullopt;
}

bool SimulatedGroup::holds_committed(MemberId id) const {
  return starts_with(members_[id].log, committed_);
}

bool SimulatedGroup::converged() const {
  return std::all_of(members_.begin(), members_.end(), [&](const Member& member) {
    return !member.damaged && member.log == committed_;
  });
}

void SimulatedGroup::check_leadership(MemberId id, const DesiredRole& desired_role) {
  if (desired_role.role != ReplicationRole::primary) return;
  const RunId run = members_[id].election->run();
  require(leaders_.emplace(desired_role.term, run).first->second == run, "a term had two leaders");
  if (!desired_role.has_lease(clock(id))) return;
  require(members_[id].profile.priority != 0, "a member of priority 0 held the lease");
  require(holds_committed(id), "a primary lacked a committed entry");
  for (MemberId other = 0; other < size(); ++other) {
    require(other == id || !has_lease(other), "two leases were live at once");
  }
}

void SimulatedGroup::require(bool condition, const char* rule) {
  if (condition || !breach_.empty()) return;
  breach_ = rule + (" at " + std::to_string(now_ / 1ms) + " ms");
}

// The keyspace thread.

void SimulatedGroup::tick(MemberId id) {
  members_[id].exchange->progress(clock(id));
  apply_role(id);
  post(id, Thread::keyspace, kTick, [this, id] { tick(id); });
}

void SimulatedGroup::apply_role(MemberId id) {
  Member& member = members_[id];
  const DesiredRole desired_role = member.exchange->desired_role();
  if (desired_role.role != member.applied.role || desired_role.term != member.applied.term)
    member.commit.reset();
  if (desired_role.role == ReplicationRole::replica && desired_role != member.applied) {
    const MemberId primary = *member.election->group().find(desired_role.primary);
    transmit(id, primary, Thread::keyspace, [this, primary] {
      if (members_[primary].commit) feed(primary);
    });
  }
  member.applied = desired_role;
  if (desired_role.role != ReplicationRole::primary) return;

  if (!member.commit) {
    identities_[desired_role.term] = desired_role.identity;
    append(id);
    member.commit.emplace(end_of(member.log));
  }
  if (desired_role.pause != 0) {
    member.exchange->paused(desired_role.pause);
  } else if (desired_role.has_lease(clock(id))) {
    append(id);
  }
  member.commit->apply(desired_role);
  member.commit->held_locally(end_of(member.log).offset);
  note_commit(id);
  feed(id);
}

void SimulatedGroup::append(MemberId id) {
  Member& member = members_[id];
  // The serial number of an opening entry is 0.
  member.log.push_back(number_of(member.applied.term) << 32 | (member.commit ? ++serial_ : 0));
  member.exchange->appended(end_of(member.log));
}

void SimulatedGroup::feed(MemberId id) {
  const auto log = std::make_shared<Log>(members_[id].log);
  const Term term = members_[id].applied.term;
  for (MemberId to = 0; to < size(); ++to) {
    if (to == id || members_[to].unreachable_data) continue;
    transmit(id, to, Thread::keyspace, [=, this] { apply(to, id, term, *log); });
  }
}

// A log that does not extend the member's own is a full sync, perhaps from an old cut.
void SimulatedGroup::apply(MemberId id, MemberId from, Term term, const Log& log) {
  Member& member = members_[id];
  if (member.applied.role != ReplicationRole::replica || member.applied.term != term) return;
  if (!starts_with(log, member.log) && !member.exchange->may_replace(term, end_of(log))) return;
  member.log = log;
  if (!member.exchange->acknowledge(term, end_of(log))) return;
  const std::string name = member.election->group().own_name();
  const RunId run = member.election->run();
  transmit(id, from, Thread::keyspace, [=, this, offset = end_of(log).offset] {
    if (!members_[from].commit) return;
    members_[from].commit->acknowledged({name, run, term}, offset);
    note_commit(from);
  });
}

void SimulatedGroup::note_commit(MemberId id) {
  const Member& member = members_[id];
  const auto commit = member.commit->committed();
  if (!commit) return;
  const Log log(member.log.begin(), member.log.begin() + number_of(*commit));
  if (starts_with(committed_, log)) return;
  require(starts_with(log, committed_), "a committed entry was replaced");
  committed_ = log;
  last_committed_write_ = std::max(last_committed_write_, static_cast<std::uint32_t>(log.back()));
}

}  // namespace mayfly::election
