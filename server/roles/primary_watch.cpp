#include "server/roles/primary_watch.h"

#include "common/log.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "replica/primary_query.h"
#include "replica/replica.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

constexpr auto kQueryEvery = 10s;
// A member refuses replicas during an election, which is over well within this.
constexpr auto kPatience = 2s;

}  // namespace

PrimaryWatch::PrimaryWatch(const Needs& needs) : Part{Phase::upkeep}, needs_{needs} {}

PrimaryWatch::~PrimaryWatch() = default;

SteadyTime PrimaryWatch::advance(SteadyTime now) {
  if (!needs_.settings.failover.peers.empty()) return kNever;
  const Replica& replica = needs_.replica;
  if (replica.primary() != primary_) {
    members_.clear();  // The operator has chosen another primary.
    watch(replica.primary(), now);
  }
  if (!primary_) {
    needs_.clock.drift_back();
    return kNever;
  }
  ask(now);
  // A replica that has refused a snapshot is waiting by choice, and another member's is no better.
  if ((replica.accepted() && !unanswered_) || replica.is_sparing_primary()) alive_at_ = now;
  if (now >= alive_at_ + kPatience && members_.size() > 1) move_to_next_member(now);
  return kNever;
}

void PrimaryWatch::watch(const std::optional<Address>& primary, SteadyTime now) {
  primary_ = primary;
  query_.reset();
  next_query_ = alive_at_ = now;
  unanswered_ = false;
}

void PrimaryWatch::ask(SteadyTime now) {
  // A primary that comes back may have another clock, so each new link begins with a query.
  if (!needs_.replica.accepted()) {
    next_query_ = now;
    unanswered_ = false;
  } else if (!query_ && now >= next_query_) {
    query_ = std::make_unique<PrimaryQuery>(needs_.dialer, needs_.clock, *primary_,
                                            login_request(needs_.settings));
  }
  if (!query_) {
    unanswered_ &= needs_.replica.last_heard() <= alive_at_;
  } else if (query_->advance()) {
    take_answers(now);
  } else if (now >= query_->began() + kPatience) {
    // A machine that has frozen or lost power closes no connection.
    unanswered_ = needs_.replica.last_heard() < query_->began();
    query_.reset();
  }
}

void PrimaryWatch::take_answers(SteadyTime now) {
  const auto query = std::move(query_);
  unanswered_ = false;
  next_query_ = now + (query->refusal().empty() ? kQueryEvery : 10min);
  if (query->members()) members_ = *query->members();
  if (query->time()) needs_.clock.set(*query->time());
  if (!query->refusal().empty()) {
    log::warning(
        "Deadlines are judged by this node's own clock, since the primary refuses TIME: {}",
        printable(query->refusal()));
  }
}

void PrimaryWatch::move_to_next_member(SteadyTime now) {
  if (members_[++moves_ % members_.size()] == primary_) ++moves_;
  const Address next = members_[moves_ % members_.size()];
  log::warning("{} is not feeding this replica, which moves to another member of its group",
               primary_->text());
  needs_.roles.configure_primary(next);
  needs_.roles.demote(next);
  watch(next, now);
}

}  // namespace mayfly
