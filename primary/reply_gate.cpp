#include "primary/reply_gate.h"

#include <algorithm>

namespace mayfly {

ReplyGate::Opening ReplyGate::open() { return {repl_log_.offset(), safe_offset()}; }

std::optional<Offset> ReplyGate::safe_offset() {
  if (!term_) return durable_.offset();
  if (const auto held = durable_.claim(term_->recorded)) term_->commit.held_locally(held->offset);
  if (in_quorum_mode()) {
    // The replicas alone can make a majority, but this node's own AOF was promised too.
    const auto commit = committed();
    return commit ? std::optional{std::min(*commit, durable_.offset())} : std::nullopt;
  }
  // The lease was good when the write was admitted, but another member may have been elected since.
  return clock_.steady() < term_->lease_end() ? std::optional{durable_.offset()} : std::nullopt;
}

void ReplyGate::release_held(Outbox& outbox, Offset stream_end, std::optional<Offset> safe) {
  if (auto& newest = outbox.holds_.back().until; !newest) newest = stream_end;
  std::erase_if(outbox.holds_, [safe](const Outbox::Hold& hold) { return hold.until <= safe; });
}

void ReplyGate::start_term(std::function<SteadyTime()> lease_end) {
  term_.emplace(LedTerm{election::CommitOffset{repl_log_.end()}, std::move(lease_end)});
}

void ReplyGate::apply(const election::DesiredRole& desired) {
  if (!term_) return;
  term_->recorded = desired.recorded;
  term_->commit.apply(desired);
}

void ReplyGate::acknowledged(const ReplicaHello& replica, Offset offset) {
  if (!term_ || replica.member.empty()) return;
  term_->commit.acknowledged({replica.member, replica.run, replica.term}, offset);
}

}  // namespace mayfly
