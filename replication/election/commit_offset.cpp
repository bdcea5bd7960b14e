#include "replication/election/commit_offset.h"

#include <algorithm>

namespace mayfly::election {

CommitOffset::CommitOffset(const Group& group, LogPosition opening)
    : self_{group.self}, size_{group.size()}, majority_{group.majority()}, opening_{opening} {}

void CommitOffset::held_locally(Offset offset) {
  holders_[self_].offset = offset;
  advance();
}

void CommitOffset::acknowledged(const LinkIdentity& link, Offset offset) {
  if (link.term != opening_.term || link.member >= size_ || link.member == self_) return;
  Holder& holder = holders_[link.member];
  holder = {link.run, holder.run == link.run ? std::max(holder.offset, offset) : offset};
  advance();
}

void CommitOffset::apply(const DesiredRole& desired_role) {
  if (desired_role.role != ReplicationRole::primary || desired_role.term != opening_.term) return;
  counted_ = desired_role.counted;
  advance();
}

void CommitOffset::advance() {
  std::array<Offset, kMaxMembers> held{};
  for (MemberId id = 0; id < size_; ++id) {
    const bool counts = id == self_ || (counted_[id] != 0 && counted_[id] == holders_[id].run);
    if (counts) held[id] = holders_[id].offset;
  }
  const auto last = held.end() - static_cast<std::ptrdiff_t>(majority_);
  std::nth_element(held.begin(), last, held.end());
  if (*last >= committed_.value_or(opening_.offset)) committed_ = *last;
}

}  // namespace mayfly::election
