#include "primary/feed.h"

#include <fmt/core.h>

namespace mayfly {

void Feed::resume(ReplicationLog& repl_log, Offset from) {
  lines_.append(fmt::format("+CONTINUE {}\r\n", repl_log.state().id));
  reader_.emplace(repl_log, from);
  starts_at_ = from;
  stage_ = Stage::streaming;
}

void Feed::cut(ReplicationLog& repl_log) {
  if (hello_.speaks_psync) {
    lines_.append(
        fmt::format("+FULLRESYNC {} {}\r\n", repl_log.state().id, number_of(repl_log.offset())));
  }
  if (!hello_.snapshot_only) reader_.emplace(repl_log, repl_log.offset());
  starts_at_ = repl_log.offset();
  stage_ = Stage::awaiting_snapshot;
}

void Feed::send(Worker& worker, std::shared_ptr<File> snapshot, std::uint64_t size) {
  lines_.append(fmt::format("${}\r\n", size));
  snapshot_.emplace(worker, blocks_of(std::move(snapshot)));
  stage_ = Stage::sending_snapshot;
}

void Feed::keep_alive() {
  if (stage_ < Stage::sending_snapshot && !ended_) lines_.append("\n");
}

std::string_view Feed::output() {
  if (allowed_ < starts_at_) return {};
  if (!lines_.empty()) return lines_.view();
  if (snapshot_) {
    if (!snapshot_->ended()) return snapshot_->peek();
    if (!snapshot_->status()) end(snapshot_->status().error().message);
    if (hello_.snapshot_only) end("it has its snapshot");
    snapshot_.reset();
    stage_ = Stage::streaming;
  }
  if (stage_ != Stage::streaming || !reader_) return {};
  return reader_->peek().substr(0, static_cast<std::size_t>(allowed_ - reader_->position()));
}

// Until it streams, a replica has nothing to say, so taking bytes counts as a sign of life.
void Feed::sent(std::size_t count, SteadyTime now) {
  if (stage_ != Stage::streaming || !hello_.speaks_psync) heard_ = now;
  if (!lines_.empty()) {
    lines_.consume(count);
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
  snapshot_.reset();
  reader_.reset();
  applied_.reset();
  synced_.reset();
}

}  // namespace mayfly
