#include "replication/election/exchange.h"

#include <utility>

namespace mayfly::election {

Output Exchange::step(Election& election, SteadyTime now) {
  const std::lock_guard lock{mutex_};
  Output output = election.step(now, facts_);
  orders_ = output.orders;
  return output;
}

void Exchange::publish(GroupStatus status) {
  const std::lock_guard lock{mutex_};
  std::swap(status_, status);
}

Orders Exchange::orders() const {
  const std::lock_guard lock{mutex_};
  return orders_;
}

GroupStatus Exchange::status() const {
  const std::lock_guard lock{mutex_};
  return status_;
}

SteadyTime Exchange::lease_end(Term term) const {
  const std::lock_guard lock{mutex_};
  return orders_.term == term ? orders_.lease_end : kLongAgo;
}

bool Exchange::acknowledge(Term link_term, LogPosition held) {
  const std::lock_guard lock{mutex_};
  // Even when frozen: the log does hold it, and a candidate should rank as high as it can.
  facts_.rank.position = held;
  return follows(link_term);
}

bool Exchange::may_replace(Term link_term, LogPosition cut) const {
  const std::lock_guard lock{mutex_};
  return follows(link_term) && cut.term == link_term && cut >= facts_.rank.position;
}

void Exchange::appended(LogPosition end) {
  const std::lock_guard lock{mutex_};
  facts_.rank.position = end;
}

void Exchange::drained(std::uint64_t pause) {
  const std::lock_guard lock{mutex_};
  facts_.drained = pause;
}

void Exchange::progress(SteadyTime now) {
  const std::lock_guard lock{mutex_};
  facts_.progress_at = now;
}

void Exchange::set_durability(Durability durability) {
  const std::lock_guard lock{mutex_};
  facts_.durability = durability;
}

}  // namespace mayfly::election
