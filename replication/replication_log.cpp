#include "replication/replication_log.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "common/check.h"
#include "common/settings/replication_settings.h"

namespace mayfly {
namespace {

// A reader may copy all that it is shown, which must not take long however large a value is.
constexpr std::size_t kLongestPeek = std::size_t{256} << 10;

}  // namespace

ReplicationLog::Reader::Reader(ReplicationLog& repl_log, Offset position)
    : repl_log_{repl_log}, position_{position} {
  MAYFLY_CHECK(repl_log.start_ <= position && position <= repl_log.offset());
  repl_log_.readers_.push_back(this);
}

ReplicationLog::Reader::~Reader() { std::erase(repl_log_.readers_, this); }

std::string_view ReplicationLog::Reader::peek() const {
  if (behind() == 0) return {};
  const Block& block = repl_log_.block_at(position_);
  return block.bytes.view().substr(static_cast<std::size_t>(position_ - block.start), kLongestPeek);
}

SharedBytes ReplicationLog::Reader::share() const {
  const Block& block = repl_log_.block_at(position_);
  SharedBytes bytes = block.bytes;
  bytes.remove_prefix(static_cast<std::size_t>(position_ - block.start));
  return bytes;
}

const ReplicationLog::Block& ReplicationLog::block_at(Offset position) const {
  return *std::prev(std::ranges::upper_bound(blocks_, position, {}, &Block::start));
}

ReplicationLog::ReplicationLog(const ReplicationSettings& settings, Random& random)
    : settings_{settings}, random_{random}, state_{.id = new_id()} {}

void ReplicationLog::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (room_ == 0) {
      tail_ = SharedBytes::copy_of({}, room_ = kBlockSize);
      tail_is_last_ = false;
    }
    if (!std::exchange(tail_is_last_, true)) {
      blocks_.push_back({state_.offset, tail_.part(tail_.view().substr(tail_.size()))});
    }
    const std::size_t count = std::min(bytes.size(), room_);
    std::memcpy(tail_.extend(count), bytes.data(), count);
    blocks_.back().bytes.extend(count);
    room_ -= count;
    state_.offset = state_.offset + count;
    bytes.remove_prefix(count);
  }
}

void ReplicationLog::append(const SharedBytes& bytes) {
  blocks_.push_back({state_.offset, bytes});
  tail_is_last_ = false;
  state_.offset = state_.offset + bytes.size();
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
  tail_ = {};
  room_ = 0;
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

// It may free as many as have been added since the last call, so that it keeps up with any load.
void ReplicationLog::trim() {
  constexpr std::size_t kBlocksAtOnce = 64;
  Offset needed{number_of(state_.offset) - settings_.backlog_size};
  for (const Reader* reader : readers_) needed = std::min(needed, reader->position());
  const std::size_t fewest = std::max(blocks_after_trim_, kBlocksAtOnce + 1) - kBlocksAtOnce;
  while (blocks_.size() > fewest && blocks_[1].start <= needed) {
    blocks_.pop_front();
    start_ = blocks_.front().start;
  }
  blocks_after_trim_ = blocks_.size();
}

}  // namespace mayfly
