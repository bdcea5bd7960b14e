#include "replication/replication_log.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/check.h"
#include "common/settings/replication_settings.h"

namespace mayfly {

ReplicationLog::Reader::Reader(ReplicationLog& repl_log, Offset position)
    : repl_log_{repl_log}, position_{position} {
  MAYFLY_CHECK(repl_log.start_ <= position && position <= repl_log.offset());
  repl_log_.readers_.push_back(this);
}

ReplicationLog::Reader::~Reader() { std::erase(repl_log_.readers_, this); }

std::string_view ReplicationLog::Reader::peek() const {
  if (behind() == 0) return {};
  const auto at = static_cast<std::size_t>(position_ - repl_log_.start_);
  return {repl_log_.blocks_[at / kBlockSize].get() + at % kBlockSize,
          std::min(behind(), kBlockSize - at % kBlockSize)};
}

ReplicationLog::ReplicationLog(const ReplicationSettings& settings, Random& random)
    : settings_{settings}, random_{random}, state_{.id = new_id()} {}

void ReplicationLog::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto used = static_cast<std::size_t>(state_.offset - start_) % kBlockSize;
    if (used == 0) blocks_.push_back(std::make_unique_for_overwrite<char[]>(kBlockSize));
    const std::size_t count = std::min(bytes.size(), kBlockSize - used);
    std::memcpy(blocks_.back().get() + used, bytes.data(), count);
    state_.offset = state_.offset + count;
    bytes.remove_prefix(count);
  }
}

void ReplicationLog::branch(std::string id) {
  state_.previous_id = std::exchange(state_.id, std::move(id));
  state_.previous_end = state_.offset;
}

void ReplicationLog::reset(ReplicationState state) {
  MAYFLY_CHECK(readers_.empty());
  state_ = std::move(state);
  disowned_.reset();
  start_ = state_.offset;
  blocks_.clear();
  active_ = true;
}

const ReplicationState& ReplicationLog::origin() const {
  return disowned_ && disowned_->offset == state_.offset ? *disowned_ : state_;
}

void ReplicationLog::disown_history() {
  disowned_ = ReplicationState{origin()};
  state_.id = new_id();
  state_.previous_id.clear();
  state_.previous_end = {};
}

bool ReplicationLog::can_resume(std::string_view id, Offset offset) const {
  const bool shared =
      id == state_.id || (!id.empty() && id == state_.previous_id && offset <= state_.previous_end);
  return active_ && shared && start_ <= offset && offset <= state_.offset;
}

void ReplicationLog::trim() {
  constexpr int kBlocksAtOnce = 64;
  Offset needed{number_of(state_.offset) - settings_.backlog_size};
  for (const Reader* reader : readers_) needed = std::min(needed, reader->position());
  for (int i = 0; i < kBlocksAtOnce && start_ + kBlockSize <= needed; ++i) {
    blocks_.pop_front();
    start_ = start_ + kBlockSize;
  }
}

}  // namespace mayfly
