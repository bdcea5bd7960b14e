#include "primary/feeds.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/settings/replication_settings.h"

namespace mayfly {

Feed& Feeds::open(ReplicaHello hello, std::optional<Held> held) {
  // A member's link does not count against `maxclients`, so it may have only one.
  for (Feed& older : feeds_) {
    if (!hello.member.empty() && older.hello().member == hello.member) {
      older.end("it has opened another link");
    }
  }
  Feed& feed = feeds_.emplace_back(std::move(hello), clock_.steady());
  const auto name = feed.hello().address.text();
  if (held && !feed.hello().snapshot_only && repl_log_.can_resume(held->id, held->offset)) {
    ++counters_.partial_ok;
    feed.resume(repl_log_, held->offset);
    log::notice("Replica {} resumes {} bytes behind", name, feed.backlog());
    return feed;
  }
  if (held) ++counters_.partial_refused;
  ++counters_.full;
  log::notice("Replica {} needs a full sync{}", name,
              held ? ": the backlog does not go on from what it has" : "");
  return feed;
}

void Feeds::close(const Feed& feed) {
  log::notice("Replica {} is gone: {}", feed.hello().address.text(),
              feed.ended().value_or("it disconnected"));
  feeds_.remove_if([&](const Feed& other) { return &other == &feed; });
}

void Feeds::end_all(std::string_view why) {
  for (Feed& feed : feeds_) feed.end(std::string{why});
  if (ticket_) snapshots_.cancel(*std::exchange(ticket_, std::nullopt));
}

void Feeds::maintain(SteadyTime now) {
  const bool keep_alive = now >= next_keep_alive_;
  if (keep_alive) next_keep_alive_ = now + 1s;
  bool snapshot_wanted = false;
  for (Feed& feed : feeds_) {
    if (now - feed.heard() > settings_.timeout) feed.end("it was silent for repl-timeout");
    if (feed.ended() || feed.stage() >= Feed::Stage::sending_snapshot) continue;
    snapshot_wanted = true;
    if (keep_alive && now - feed.since() >= 1s) feed.keep_alive();
    if (!ticket_ && now - feed.since() >= settings_.diskless_sync_delay) {
      request_snapshot(feed.hello().snapshot_only);
    }
  }
  if (ticket_ && !snapshot_wanted) snapshots_.cancel(*std::exchange(ticket_, std::nullopt));
}

// The election must hear first. Otherwise this member could vote as if its log were shorter than
// what it has already given a replica, and that replica's acknowledgement could commit a write that
// the winner lacks.
void Feeds::publish() {
  before_sending_(repl_log_.end());
  for (Feed& feed : feeds_) feed.allow_up_to(repl_log_.offset());
}

std::size_t Feeds::count_applied(Offset offset) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(feeds_, [&](const Feed& feed) { return feed.applied() >= offset; }));
}

std::size_t Feeds::count_synced(Offset offset) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(feeds_, [&](const Feed& feed) { return feed.synced() >= offset; }));
}

std::size_t Feeds::count_healthy(SteadyTime now) const {
  return static_cast<std::size_t>(std::ranges::count_if(feeds_, [&](const Feed& feed) {
    const auto lag = std::chrono::floor<std::chrono::seconds>(now - feed.heard());
    return feed.applied() && lag <= settings_.min_replicas_max_lag;
  }));
}

// A feed that comes after the request may not share the cut, for which only the keys due at the
// request are drained.
void Feeds::request_snapshot(bool standalone) {
  using Expired = SnapshotRequest::Expired;
  const SteadyTime asked_at = clock_.steady();
  auto file = std::make_shared<std::shared_ptr<File>>();
  ticket_ = snapshots_.request({
      .expired = standalone ? Expired::skip : Expired::keep,
      .begin =
          [this, standalone, asked_at, file] {
            if (!standalone) repl_log_.activate();
            for (Feed& feed : feeds_) {
              if (feed.stage() == Feed::Stage::awaiting_cut && !feed.ended() &&
                  feed.hello().snapshot_only == standalone && feed.since() <= asked_at) {
                feed.cut(repl_log_);
              }
            }
            return std::make_unique<ScratchTarget>(folder_, file);
          },
      .done = [this, file](const Status& status) { deliver(status, *file); },
  });
}

void Feeds::deliver(const Status& status, const std::shared_ptr<File>& file) {
  ticket_.reset();
  for (Feed& feed : feeds_) {
    if (feed.stage() != Feed::Stage::awaiting_snapshot || feed.ended()) continue;
    if (status) {
      feed.send(worker_, file, file->size());
    } else {
      feed.end("its snapshot could not be written: " + status.error().message);
    }
  }
}

}  // namespace mayfly
