#include "ctl/migration/cutover.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "common/numbers.h"
#include "ctl/cli/console.h"
#include "ctl/cli/interrupt.h"
#include "ctl/migration/plan.h"

namespace mayfly::ctl {
namespace {

constexpr int kMostPauses = 3;

SteadyTime steady_now() { return SystemClock{}.steady(); }

// MULTI is not pipelined, since the commands would run at once if it were refused.
Status queue(NodeConnection& node, const std::vector<CommandWords>& commands) {
  if (const auto begun = node.ask({"MULTI"}); !begun) return begun.error();
  for (const CommandWords& command : commands) {
    node.send(std::vector<std::string_view>{command.begin(), command.end()});
  }
  Status status;
  for (const CommandWords& command : commands) {
    const auto reply = node.receive();
    if (!reply) return reply.error();
    // The reply to an unknown command quotes its arguments, which may hold a password.
    const std::string why = reply->text.substr(0, reply->text.find(", with args"));
    if (reply->is_error() && status) status = node.failure(command[0] + " is refused: " + why);
  }
  return status;
}

// Neither side expires or evicts at this point, so the counts are exact.
Status same_key_counts(KeyCounts old, KeyCounts successor) {
  for (const KeyCounts& side : {old, successor}) {
    for (const auto& [db, count] : side) {
      if (old[db] == successor[db]) continue;
      return Error{
          fmt::format("database {} has {} keys on FROM, but {} on TO", db, old[db], successor[db])};
    }
  }
  return {};
}

// An interruption or a timeout may have cost the first connection, or left it inside a transaction.
Status tidy_up(const Target& server, const std::vector<CommandWords>& commands) {
  auto connection = NodeConnection::open(server);
  const auto done = connection ? transact(*connection, commands) : connection.error();
  return done ? Status{} : done.error();
}

struct OldLink {
  const OldServer& server;
  NodeConnection connection;
  std::int64_t client_id = 0;
  bool may_have_retired = false;
};

class Cutover {
 public:
  Cutover(std::vector<OldLink> old, Successor& successor, Milliseconds timeout)
      : old_{std::move(old)}, successor_{successor}, timeout_{timeout} {}

  Result<Milliseconds> run() {
    for (int pauses = 0; pauses < kMostPauses; ++pauses) {
      if (const Status near = draw_near(); !near) return near.error();
      const SteadyTime start = steady_now();
      // The last quarter of the pause is left for the transactions that retire the old servers.
      const auto level = pause_until_level(start + timeout_ * 3 / 4);
      const Status moved = !level ? level.error() : *level ? commit() : Status{};
      for (const OldLink& old : old_)
        static_cast<void>(tidy_up(old.server.target, {{"CLIENT", "UNPAUSE"}}));
      if (!moved) return moved.error();
      if (*level) return std::chrono::ceil<Milliseconds>(steady_now() - start);
    }
    return Error{fmt::format("TO did not get level in any of {} pauses of {} (--cutover-timeout)",
                             kMostPauses, human_duration(timeout_))};
  }

 private:
  // Each round takes what was written during the one before. Once they get no shorter, a pause will
  // last about as long as one of them. If FROM's writes outrun the copying, each round is a
  // multiple of the last, so that ten of them could take hours.
  Status draw_near() {
    constexpr int kMostSetbacks = 10;
    constexpr int kMostGrowingRounds = 3;
    constexpr Milliseconds kNear = 5ms;
    auto shortest = SteadyTime::duration::max();
    auto previous = shortest;
    for (int setbacks = 0, growing = 0; setbacks < kMostSetbacks;) {
      if (interrupted()) return Error{"interrupted"};
      const SteadyTime start = steady_now();
      Offsets offsets;
      for (OldLink& old : old_) {
        const auto info = old.connection.info("replication");
        if (!info) return info.error();
        offsets.push_back(info->offset());
      }
      const auto level = successor_.catch_up(offsets, start + old_[0].server.target.access.timeout);
      if (!level) return level.error();
      const auto took = steady_now() - start;
      if (*level && (took <= kNear || (took >= shortest && took <= timeout_ / 2))) return {};
      if (!*level || took >= shortest) ++setbacks;
      growing = *level && took > timeout_ && took > previous ? growing + 1 : 0;
      if (growing == kMostGrowingRounds)
        return Error{"FROM takes writes faster than they can be copied"};
      shortest = std::min(shortest, took);
      previous = took;
    }
    return Error{"TO, with its replicas, does not get within --cutover-timeout of FROM's writes"};
  }

  Result<bool> pause_until_level(SteadyTime deadline) {
    Offsets offsets;
    KeyCounts ours;
    for (OldLink& old : old_) {
      NodeConnection& node = old.connection;
      const auto paused = node.ask({"CLIENT", "PAUSE", NumberText{timeout_.count()}, "WRITE"});
      const auto info = paused ? node.info() : paused.error();
      if (!info) return info.error();
      if (!info->is_primary()) return node.failure("it is no longer the primary");
      offsets.push_back(info->offset());
      add_keys(ours, *info);
    }
    auto level = successor_.catch_up(offsets, deadline);
    if (!level || !*level) return level;
    const auto theirs = successor_.key_counts();
    if (!theirs) return theirs.error();
    if (interrupted()) return Error{"interrupted"};
    if (steady_now() >= deadline) return false;
    if (const Status same = same_key_counts(ours, *theirs); !same) return same.error();
    return true;
  }

  Status commit() {
    Status status = successor_.prepare();
    if (status) status = retire();
    if (!status) return undo(status.error());
    for (const OldLink& old : old_) {
      // If this fails, the old server still refuses writes, and is reported as not following.
      const auto& afterwards = old.server.retirement.afterwards;
      if (!afterwards.empty()) static_cast<void>(tidy_up(old.server.target, afterwards));
    }
    return {};
  }

  // Each transaction says at which offset it ran. So a write that came after the pause, because
  // this process was held up or somebody sent CLIENT UNPAUSE, does not go unnoticed.
  Status retire() {
    Offsets offsets;
    for (OldLink& old : old_) {
      std::vector<CommandWords> commands{{"INFO", "replication"}};
      std::ranges::copy(old.server.retirement.steps, std::back_inserter(commands));
      old.may_have_retired = true;
      const auto replies = transact(old.connection, commands);
      if (!replies) return replies.error();
      const NodeInfo last{replies->front().text};
      if (!last.is_primary()) return old.connection.failure("it is no longer the primary");
      offsets.push_back(last.offset());
    }
    return successor_.take_over(offsets);
  }

  Error undo(const Error& cause) {
    Status all_undone;
    for (const OldLink& old : old_) {
      if (!old.may_have_retired) continue;
      // The transaction may still be on its way, and must not land once writes have gone on.
      const Target& server = old.server.target;
      static_cast<void>(tidy_up(server, {{"CLIENT", "KILL", "ID", std::to_string(old.client_id)}}));
      if (Status undone = tidy_up(server, old.server.retirement.undo); !undone) all_undone = undone;
    }
    if (!all_undone) {
      return {fmt::format("{}; FROM may be refusing writes, and that could not be undone: {}",
                          cause.message, all_undone.error().message)};
    }
    successor_.stand_back();
    return cause;
  }

  std::vector<OldLink> old_;
  Successor& successor_;
  Milliseconds timeout_;
};

// `settings` holds names and values in turn.
Result<Retirement> retire_by_setting(const Target& server, const CommandWords& settings) {
  auto node = NodeConnection::open(server);
  if (!node) return node.error();
  CommandWords step{"CONFIG", "SET"};
  CommandWords undo = step;
  for (std::size_t i = 0; i < settings.size(); i += 2) {
    const auto present = setting_of(*node, settings[i]);
    if (!present) return present.error();
    step.insert(step.end(), {settings[i], settings[i + 1]});
    undo.insert(undo.end(), {settings[i], *present});
  }
  return Retirement{{step}, {undo}};
}

}  // namespace

void add_keys(KeyCounts& counts, const NodeInfo& node) {
  for (const std::string& db : node.databases()) {
    counts[db] += node.parts("db" + db).integer("keys").value_or(0);
  }
}

Result<Access> follower_access(const MigrationEnd& leader) {
  Access access = leader.target.access;
  if (!leader.is_group()) return access;
  auto node = NodeConnection::open(leader.target);
  if (!node) return node.error();
  const auto password = setting_of(*node, "masterauth");
  const auto user = password ? setting_of(*node, "masteruser") : password;
  if (!user) return user.error();
  if (password->empty()) return access;
  access.user = *user;
  access.password = *password;
  return access;
}

Result<Retirement> retire_by_following(const Target& server, const Target& leader) {
  auto retirement = retire_by_setting(server, {"masteruser", leader.access.user, "masterauth",
                                               leader.access.password, "replica-read-only", "yes"});
  if (!retirement) return retirement;
  retirement->steps.push_back(
      {"REPLICAOF", leader.address.host, std::to_string(leader.address.port)});
  retirement->undo.push_back({"REPLICAOF", "NO", "ONE"});
  return retirement;
}

Result<Retirement> retire_and_then_follow(const Target& server, const Target& leader) {
  const auto following = retire_by_following(server, leader);
  auto retirement = following ? retire_by_refusing(server) : following;
  if (!retirement) return retirement;
  retirement->afterwards = following->steps;
  std::ranges::copy(retirement->undo, std::back_inserter(retirement->afterwards));
  return retirement;
}

// A `min-replicas-max-lag` of 0 would turn the rule off.
Result<Retirement> retire_by_refusing(const Target& server) {
  return retire_by_setting(server, {"min-replicas-to-write", std::to_string(kRetiredMinReplicas),
                                    "min-replicas-max-lag", "10"});
}

Result<std::vector<ReplyValue>> transact(NodeConnection& node,
                                         const std::vector<CommandWords>& commands) {
  const Status queued = queue(node, commands);
  auto replies = queued ? node.ask({"EXEC"}) : queued.error();
  if (!replies) return replies.error();
  if (replies->items.size() != commands.size()) return node.failure("EXEC gave too few replies");
  for (std::size_t i = 0; i < commands.size(); ++i) {
    const ReplyValue& reply = replies->items[i];
    if (reply.is_error()) return node.failure(commands[i][0] + " failed: " + reply.text);
  }
  return std::move(replies->items);
}

// Closing the connection discards the transaction.
Status rehearse(const Target& server, const std::vector<CommandWords>& commands) {
  auto node = NodeConnection::open(server);
  return node ? queue(*node, commands) : node.error();
}

Result<std::string> setting_of(NodeConnection& node, std::string_view name) {
  const auto reply = node.ask({"CONFIG", "GET", name});
  if (!reply) return reply.error();
  return reply->items.size() >= 2 ? reply->items[1].text : std::string{};
}

Result<Milliseconds> cut_over(const std::vector<OldServer>& old, Successor& successor,
                              Milliseconds timeout) {
  std::vector<OldLink> links;
  for (const OldServer& server : old) {
    auto connection = NodeConnection::open(server.target);
    const auto id = connection ? connection->ask({"CLIENT", "ID"}) : connection.error();
    if (!id) return id.error();
    links.push_back({server, std::move(*connection), id->integer});
  }
  return Cutover{std::move(links), successor, timeout}.run();
}

// A replica that cannot load the snapshot asks for one after another, so those are counted too.
Status await_following(const Target& replica) {
  constexpr int kMostSyncs = 3;
  Progress progress{"Syncing", 0};
  SteadyTime last_progress = steady_now();
  int syncs = 0;
  bool syncing = false;
  Result<NodeInfo> info = Error{};
  const auto is_up = [&] { return info && info->text("master_link_status") == "up"; };
  const auto is_over = [&] {
    info = info_of(replica, "replication");
    const bool was_syncing =
        std::exchange(syncing, info && info->integer("master_sync_in_progress") == 1);
    if (syncing) {
      last_progress = steady_now();
      progress.show(
          static_cast<std::uint64_t>(info->integer("master_sync_read_bytes").value_or(0)));
    }
    if (was_syncing && !syncing) ++syncs;
    return is_up() || syncs == kMostSyncs || steady_now() > last_progress + replica.access.timeout;
  };
  if (!wait_until(is_over, 24h, 20ms) && interrupted()) return Error{"interrupted"};
  if (!info) return info.error();
  if (is_up()) return {};
  return Error{fmt::format("the link of {} to its primary is down, and its log says why",
                           shown(replica.address.text()))};
}

}  // namespace mayfly::ctl
