#include "replication/election/exchange.h"

#include <utility>

namespace mayfly::election {

Output Exchange::step(Election& election, SteadyTime now) {
  const std::lock_guard lock{mutex_};
  Output output = election.step(now, local_);
  desired_role_ = output.desired_role;
  return output;
}

void Exchange::publish(GroupStatus status) {
  const std::lock_guard lock{mutex_};
  std::swap(status_, status);  // The old status is freed after the mutex is released.
}

DesiredRole Exchange::desired_role() const {
  const std::lock_guard lock{mutex_};
  return desired_role_;
}

GroupStatus Exchange::status() const {
  const std::lock_guard lock{mutex_};
  return status_;
}

SteadyTime Exchange::lease_end(Term term) const {
  const std::lock_guard lock{mutex_};
  return desired_role_.term == term ? desired_role_.lease_end : kLongAgo;
}

bool Exchange::acknowledge(Term link_term, LogPosition held) {
  const std::lock_guard lock{mutex_};
  // The position is recorded even if the primary may not be told. The log does reach it, and a
  // candidate should rank as high as it can.
  local_.rank.position = held;
  return follows(link_term);
}

bool Exchange::may_replace(Term link_term, LogPosition cut) const {
  const std::lock_guard lock{mutex_};
  const LogPosition& held = local_.rank.position;
  const bool foreign = held.identity.group != cut.identity.group;
  return follows(link_term) && cut.term == link_term && (foreign || cut >= held);
}

void Exchange::appended(LogPosition end) {
  const std::lock_guard lock{mutex_};
  local_.rank.position = end;
}

void Exchange::paused(std::uint64_t pause) {
  const std::lock_guard lock{mutex_};
  local_.paused = pause;
}

void Exchange::roster_caught_up(RosterVersion roster) {
  const std::lock_guard lock{mutex_};
  local_.caught_up_roster = roster;
}

void Exchange::progress(SteadyTime now) {
  const std::lock_guard lock{mutex_};
  local_.progress_at = now;
}

void Exchange::set_stall_limit(Duration limit) {
  const std::lock_guard lock{mutex_};
  local_.stall_limit = limit;
}

void Exchange::set_condition(const Condition& condition) {
  const std::lock_guard lock{mutex_};
  local_.condition = condition;
}

LogPosition Exchange::reported_end() const {
  const std::lock_guard lock{mutex_};
  return local_.rank.position;
}

void Exchange::set_durability(Durability durability) {
  const std::lock_guard lock{mutex_};
  local_.durability = durability;
}

}  // namespace mayfly::election
