#include "replication/election/commit_offset.h"

#include <algorithm>

namespace mayfly::election {

void CommitOffset::held_locally(Offset offset) {
  held_locally_ = offset;
  advance();
}

void CommitOffset::acknowledged(const LinkIdentity& link, Offset offset) {
  if (link.term != opening_.term || link.run == 0) return;
  auto holder = std::ranges::find(holders_, link.member, &Holder::member);
  if (holder == holders_.end()) holder = holders_.insert(holder, {std::string{link.member}});
  holder->offset = holder->run == link.run ? std::max(holder->offset, offset) : offset;
  holder->run = link.run;
  advance();
}

void CommitOffset::apply(const DesiredRole& desired_role) {
  if (desired_role.role != ReplicationRole::primary || desired_role.term != opening_.term) return;
  counted_ = desired_role.counted;
  if (roster_ != desired_role.roster || majority_ == 0) {
    roster_ = desired_role.roster;
    majority_ = desired_role.majority;
    committed_before_roster_ = committed_.value_or(opening_.offset);
  }
  advance();
}

// A primary is always a voter, since it hands over before it is removed.
void CommitOffset::advance() {
  if (majority_ == 0) return;
  std::array<Offset, kMaxMembers + 1> held{};
  held.back() = held_locally_;
  for (std::size_t i = 0; i < counted_.size(); ++i) {
    const auto holder = std::ranges::find(holders_, counted_[i], &Holder::run);
    if (holder != holders_.end()) held[i] = holder->offset;
  }
  const auto last = held.end() - static_cast<std::ptrdiff_t>(majority_);
  std::nth_element(held.begin(), last, held.end());
  if (*last < opening_.offset) return;
  committed_ = std::max(*last, committed_.value_or(Offset{}));
  if (*last >= committed_before_roster_) caught_up_roster_ = roster_;
}

}  // namespace mayfly::election
