#include "primary/feed.h"

#include <fmt/core.h>

#include <utility>

namespace mayfly {

void Feed::resume(ReplicationLog& repl_log, Offset from) {
  lines_.append(fmt::format("+CONTINUE {}\r\n", repl_log.state().id));
  reader_.emplace(repl_log, from);
  starts_at_ = from;
  stage_ = Stage::streaming;
}

void Feed::cut(ReplicationLog& repl_log, SteadyTime now) {
  if (hello_.speaks_psync) {
    lines_.append(
        fmt::format("+FULLRESYNC {} {}\r\n", repl_log.state().id, number_of(repl_log.offset())));
  }
  if (!hello_.snapshot_only) reader_.emplace(repl_log, repl_log.offset());
  starts_at_ = repl_log.offset();
  cut_at_ = now;
  stage_ = Stage::awaiting_snapshot;
}

void Feed::send(Worker& worker, std::shared_ptr<File> snapshot, std::uint64_t size) {
  lines_.append(fmt::format("${}\r\n", size));
  snapshot_.emplace(worker, blocks_of(std::move(snapshot)));
  stage_ = Stage::sending_snapshot;
}

void Feed::add_block(std::shared_ptr<const std::string> block, std::string_view mark) {
  if (hello_.takes_eof_mark && !std::exchange(delimited_, true)) {
    lines_.append(fmt::format("$EOF:{}\r\n", mark));
  }
  block_bytes_ += block->size();
  blocks_.push_back(std::move(block));
}

void Feed::end_blocks(std::string_view mark) {
  if (delimited_) {
    add_block(std::make_shared<const std::string>(mark), mark);
  } else {
    lines_.append(fmt::format("${}\r\n", block_bytes_));
  }
  stage_ = Stage::sending_snapshot;
}

void Feed::keep_alive() {
  if (stage_ < Stage::sending_snapshot && !delimited_ && !ended_) lines_.append("\n");
}

std::string_view Feed::output() {
  if (allowed_ < starts_at_) return {};
  if (!lines_.empty()) return lines_.view();
  if (!blocks_.empty() && (delimited_ || stage_ == Stage::sending_snapshot)) {
    return std::string_view{*blocks_.front()}.substr(used_of_first_block_);
  }
  if (stage_ == Stage::sending_snapshot && !ended_) {
    if (snapshot_ && !snapshot_->ended()) return snapshot_->peek();
    if (snapshot_ && !snapshot_->status()) end(snapshot_->status().error().message);
    if (hello_.snapshot_only) end("it has its snapshot");
    snapshot_.reset();
    stage_ = Stage::streaming;
  }
  if (stage_ != Stage::streaming || !reader_) return {};
  // Redis looks for the mark only at the end of what it has read, so nothing may follow the mark
  // until it has acknowledged.
  if (delimited_ && !applied_ && hello_.member.empty()) return {};
  return reader_->peek().substr(0, static_cast<std::size_t>(allowed_ - reader_->position()));
}

// Until it streams, a replica has nothing to say, so taking bytes counts as a sign of life.
void Feed::sent(std::size_t count, SteadyTime now) {
  if (stage_ != Stage::streaming || !hello_.speaks_psync) heard_ = now;
  last_sent_ = now;
  if (!lines_.empty()) {
    lines_.consume(count);
  } else if (!blocks_.empty()) {
    block_bytes_ -= count;
    used_of_first_block_ += count;
    if (used_of_first_block_ < blocks_.front()->size()) return;
    blocks_.pop_front();
    used_of_first_block_ = 0;
  } else if (snapshot_) {
    snapshot_->consume(count);
  } else {
    reader_->advance(count);
  }
}

// A replica cannot hold more than it was sent, whatever it says.
void Feed::acknowledge(Offset applied, std::optional<Offset> synced) {
  if (!reader_ || stage_ < Stage::sending_snapshot) return;
  applied_ = std::min(applied, reader_->position());
  if (synced) synced_ = std::min(*synced, *applied_);
}

void Feed::end(std::string why) {
  if (!ended_) ended_ = std::move(why);
  lines_.clear();
  blocks_.clear();
  block_bytes_ = 0;
  snapshot_.reset();
  reader_.reset();
  applied_.reset();
  synced_.reset();
}

}  // namespace mayfly
