#include "primary/feeds.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "common/log.h"
#include "common/settings/replication_settings.h"
#include "common/text.h"
#include "primary/replica_pings.h"

namespace mayfly {
namespace {

// A snapshot with no file goes at the pace of the slowest replica that shares it.
bool holds_up_snapshot(const Feed& feed) {
  constexpr std::size_t kMostUnsent = std::size_t{2} << 20;
  return feed.stage() == Feed::Stage::awaiting_snapshot && feed.unsent_blocks() > kMostUnsent;
}

// How long a replica may take nothing of such a snapshot, if writers are waiting for that to go on.
constexpr auto kLongestStall = 1s;

}  // namespace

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
  if (const auto overrun = overruns_.extract(name)) {
    feed.write_rate = overrun.mapped().next_write_rate;
  }
  return feed;
}

void Feeds::note_overrun(const Feed& feed) {
  constexpr double kUnlimited = std::numeric_limits<double>::infinity();
  const auto least = static_cast<double>(throttle_lag(settings_));
  if (!feed.in_full_sync() || least == 0) return;
  const SteadyTime now = clock_.steady();
  const auto name = feed.hello().address.text();
  const double rate = static_cast<double>(repl_log_.offset() - feed.cut_offset()) /
                      std::max(feed.time_since_cut(now).count(), 0.001);
  double next = std::max(std::min(rate, feed.write_rate.value_or(rate)) / 3, least);
  if (rate <= least || feed.write_rate == least || feed.write_rate == kUnlimited) {
    next = kUnlimited;
    log::warning("Replica {} cannot finish a full sync: raise client-output-buffer-limit", name);
  } else {
    log::warning(
        "Writes outran the full sync of replica {}. In the next they are held to {} a second", name,
        human_bytes(static_cast<std::uint64_t>(next)));
  }
  std::erase_if(overruns_,
                [&](const auto& old) { return now - old.second.at > settings_.timeout; });
  overruns_[name] = {now, next};
}

void Feeds::close(const Feed& feed) {
  log::notice("Replica {} is gone: {}", feed.hello().address.text(),
              feed.ended().value_or("it disconnected"));
  feeds_.remove_if([&](const Feed& other) { return &other == &feed; });
}

void Feeds::end_all(std::string_view why) {
  for (Feed& feed : feeds_) feed.end(std::string{why});
  cancel_snapshot();
}

// The spool is given up on the worker, since closing its file can wait for the disk.
void Feeds::cancel_snapshot() {
  if (ticket_) snapshots_.cancel(*std::exchange(ticket_, std::nullopt));
  if (spool_) worker_.post([spool = std::move(spool_)] {}, {});
}

void Feeds::maintain(SteadyTime now) {
  const bool keep_alive = now >= next_keep_alive_;
  if (keep_alive) next_keep_alive_ = now + 1s;
  bool snapshot_wanted = false;
  for (Feed& feed : feeds_) {
    if (now - feed.heard() > settings_.timeout) feed.end("it was silent for repl-timeout");
    if (holds_up_snapshot(feed) && now - feed.last_sent() > kLongestStall &&
        snapshots_.congested()) {
      feed.end("it stopped taking its snapshot, and writers were waiting for that");
    }
    if (feed.ended() || feed.stage() >= Feed::Stage::sending_snapshot) continue;
    snapshot_wanted = true;
    if (keep_alive && now - feed.since() >= 1s) feed.keep_alive();
    if (!ticket_ && now - feed.since() >= settings_.diskless_sync_delay) {
      request_snapshot(feed.hello());
    }
  }
  if (!snapshot_wanted) cancel_snapshot();
}

// The election must hear first. Otherwise this member could vote as if its log were shorter than
// what it has already given a replica, and that replica's acknowledgement could commit a write that
// the winner lacks.
void Feeds::publish() {
  before_sending_(repl_log_.end());
  for (Feed& feed : feeds_) feed.allow_up_to(repl_log_.offset());
  if (spool_) hand_out_blocks();
}

void Feeds::hand_out_blocks() {
  for (std::string& bytes : spool_->take_blocks()) {
    if (mark_.empty()) mark_ = random_.hex(40);
    const auto block = std::make_shared<const std::string>(std::move(bytes));
    for_each([&](Feed& feed) {
      if (feed.stage() == Feed::Stage::awaiting_snapshot) feed.add_block(block, mark_);
    });
  }
}

bool Feeds::has_room_for_blocks() const { return std::ranges::none_of(feeds_, holds_up_snapshot); }

bool Feeds::snapshot_can_resume() {
  return snapshot_waits_ && has_room_for_blocks() && std::exchange(snapshot_waits_, false);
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
void Feeds::request_snapshot(const ReplicaHello& asker) {
  const bool standalone = asker.snapshot_only;
  const bool for_valkey = asker.reads_valkey_9;
  using Expired = SnapshotRequest::Expired;
  const SteadyTime asked_at = clock_.steady();
  ticket_ = snapshots_.request({
      .expired = standalone ? Expired::skip : Expired::keep,
      .begin =
          [this, standalone, for_valkey, asked_at] {
            if (!standalone) repl_log_.activate();
            for (Feed& feed : feeds_) {
              if (feed.stage() == Feed::Stage::awaiting_cut && !feed.ended() &&
                  feed.hello().snapshot_only == standalone &&
                  feed.hello().reads_valkey_9 == for_valkey && feed.since() <= asked_at) {
                feed.cut(repl_log_, clock_.steady());
              }
            }
            spool_ = std::make_shared<SyncSpool>();
            mark_.clear();
            const bool diskless = settings_.diskless_sync || file_failed_;
            return SyncSpool::target(spool_, diskless ? nullptr : &folder_);
          },
      .done = [this](const Status& status) { deliver(status); },
      .has_room =
          [this](std::size_t /*queued*/) {
            snapshot_waits_ = !has_room_for_blocks();
            return !snapshot_waits_;
          },
      .for_valkey = for_valkey,
  });
}

void Feeds::deliver(const Status& status) {
  ticket_.reset();
  hand_out_blocks();
  const std::shared_ptr<File> file = std::exchange(spool_, nullptr)->file();
  file_failed_ = !status;
  for (Feed& feed : feeds_) {
    if (feed.stage() != Feed::Stage::awaiting_snapshot || feed.ended()) continue;
    if (status) {
      file ? feed.send(worker_, file, file->size()) : feed.end_blocks(mark_);
    } else {
      feed.end("its snapshot could not be written: " + status.error().message);
    }
  }
}

}  // namespace mayfly
