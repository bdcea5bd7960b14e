#include "ctl/migration/migration.h"

#include <algorithm>
#include <filesystem>
#include <thread>

#include "common/text.h"
#include "ctl/backup/followed_primary.h"
#include "ctl/cli/interrupt.h"
#include "ctl/client/topology.h"
#include "ctl/migration/importer.h"
#include "ctl/migration/verification.h"

namespace mayfly::ctl {
namespace {

// A group whose primary changes more often than this is not fit to be migrated to.
constexpr int kMostAttempts = 5;

Result<MigrationEnd> locate(const Target& seed) {
  const auto info = info_of(seed);
  if (!info) return info.error();
  MigrationEnd end{seed, *info, {}};
  if (!end.is_group()) return end;
  Result<Topology> group = Error{};
  const auto has_primary = [&] {
    group = discover(seed);
    return group && group->primary() != nullptr && group->primary()->info->takes_writes();
  };
  if (!wait_until(has_primary, seed.access.timeout, 50ms)) {
    return Error{shown(seed.address.text()) + ": its group has no primary; see `mayflyctl status`"};
  }
  end = {group->primary()->target, *group->primary()->info, {}};
  for (const Topology::Node& node : group->nodes) {
    if (&node != group->primary()) end.other_members.push_back(node.target);
  }
  return end;
}

// A replica of the old server, which takes over by being promoted.
class PromotedReplica final : public Successor {
 public:
  PromotedReplica(const Target& target, NodeConnection node, std::string history)
      : target_{target}, node_{std::move(node)}, history_{std::move(history)} {}

  Result<bool> catch_up(std::int64_t offset, SteadyTime deadline) override {
    while (true) {
      const auto seen = node_.info("replication");
      if (!seen) return seen.error();
      if (seen->is_primary()) return node_.failure("it is no longer a replica");
      follow_again_ = {"REPLICAOF", std::string{seen->text("master_host")},
                       std::string{seen->text("master_port")}};
      if (holds(*seen, offset) && seen->text("master_link_status") == "up") return true;
      if (interrupted() || SystemClock{}.steady() >= deadline) return false;
      std::this_thread::sleep_for(1ms);
    }
  }

  Result<NodeInfo> info() override { return node_.info(); }

  // The replica is promoted first. The other order could leave nobody taking writes.
  Status prepare() override {
    const auto replies = transact(node_, {{"INFO", "replication"}, {"REPLICAOF", "NO", "ONE"}});
    if (!replies) return replies.error();
    at_promotion_ = NodeInfo{replies->front().text};
    return {};
  }

  Status take_over(std::int64_t offset) override {
    if (holds(at_promotion_, offset)) return {};
    return Error{"FROM's stream went on during the cutover, which was undone; try again"};
  }

  void stand_back() override {
    if (auto node = NodeConnection::open(target_)) {
      static_cast<void>(transact(*node, {follow_again_}));
    }
  }

 private:
  bool holds(const NodeInfo& replica, std::int64_t offset) const {
    return replica.text("master_replid") == history_ && replica.offset() >= offset;
  }

  const Target& target_;
  NodeConnection node_;
  std::string history_;
  CommandWords follow_again_;
  NodeInfo at_promotion_;
};

class Migration {
 public:
  Migration(const MigrationEnd& from, MigrationEnd to, const MigrationPlan& plan, Console& console)
      : from_{from},
        to_{std::move(to)},
        plan_{plan},
        console_{console},
        preflight_{from_, to_, plan} {}

  Migrated run() {
    result_.from = from_.name();
    result_.to = to_.name();
    result_.keys = static_cast<std::uint64_t>(from_.info.total("keys"));
    Status status = check();
    result_.objections = preflight_.objections();
    for (const Objection& objection : result_.objections) {
      say("{} ({}): {}", objection.blocks ? "problem" : "warning", objection.check, objection.what);
    }
    if (!status) {
      result_.outcome = Error{status.error().message + "; nothing was changed"};
    } else if (!preflight_.passed()) {
      result_.outcome = Exit::refused;
    } else if (!plan_.dry_run) {
      say("The checks have passed.");
      status = preflight_.imports() ? import_despite_failovers() : promote_replica();
      status ? settle_old_server() : fail(status.error());
    }
    return result_;
  }

 private:
  template <typename... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    console_.line(format, std::forward<Arguments>(arguments)...);
    console_.flush();
  }

  // The snapshot that is checked is the one that is then copied, to spare FROM a fork.
  Status check() {
    if (Status checked = preflight_.check_roles(); !checked || !preflight_.passed()) return checked;
    if (Status checked = preflight_.check_servers(); !checked) return checked;
    if (!preflight_.imports()) return {};
    return take_snapshot();
  }

  Status take_snapshot() {
    stream_.reset();
    say("Taking a snapshot of {}.", shown(from_.name()));
    auto sync = FullSync::take(from_.target, [] { return Status{}; });
    if (!sync) return sync.error();
    auto stream = SourceStream::open(from_.target, *sync);
    if (!stream) return stream.error();
    stream_.emplace(std::move(*stream));
    if (Status polled = stream_->poll(); !polled) return polled;
    snapshot_ = sync->snapshot;
    auto metadata = preflight_.check_data(*snapshot_, [&] { return stream_->attend(); });
    if (!metadata) return metadata.error();
    metadata_ = std::move(*metadata);
    result_.keys = preflight_.keys();
    return {};
  }

  // A new primary may lack the last of what was imported, and has been free to expire keys. So the
  // import starts over there.
  Status import_despite_failovers() {
    auto primary = FollowedPrimary::open(to_.target);
    if (!primary) return primary.error();
    for (int attempt = 1;; ++attempt) {
      Status status = import_into(*primary);
      if (status || interrupted() || attempt == kMostAttempts) return status;
      const auto found = primary->find_again();
      if (!found || *found == FollowedPrimary::Found::same) return status;
      to_.target = primary->target();
      result_.to = to_.name();
      say("{} has taken over as TO's primary; starting again there.", shown(result_.to));
      if (status = take_snapshot(); !status) return status;
      if (!preflight_.passed()) return Error{preflight_.objections().back().what};
    }
  }

  Status import_into(FollowedPrimary& primary) {
    const bool must_fit = std::ranges::find(plan_.ignored, "memory") == plan_.ignored.end();
    Importer importer{primary.connection(), *stream_,
                      must_fit ? Importer::Memory::must_fit : Importer::Memory::may_overflow};
    Status status = primary.refresh();
    if (status) status = importer.begin(from_.name());
    if (status && !has_changed_to_ && !plan_.replace) status = check_still_empty(importer);
    if (!status) return status;
    has_changed_to_ = true;
    say("Copying {} to {}.", counted(result_.keys, "key"), shown(result_.to));
    status = importer.load(*snapshot_, metadata_);
    snapshot_.reset();
    if (status && !plan_.no_verify) status = verify(importer);
    if (!status) return status;
    status = await_go_ahead([&] {
      Status kept = stream_->poll();
      if (kept) kept = importer.apply_until(stream_->received());
      return kept ? importer.attend() : kept;
    });
    return status ? move_writes(importer) : status;
  }

  static Status check_still_empty(Importer& importer) {
    const auto info = importer.info();
    if (!info) return info.error();
    return info->total("keys") == 0 ? Status{} : Error{"TO has taken writes since it was checked"};
  }

  // Only this program writes to TO, so it can hold TO at the offset of a new snapshot of FROM.
  Status verify(Importer& importer) {
    say("Verifying the copy against a second snapshot.");
    const auto attend = [&] { return importer.attend(); };
    const auto snapshot_of = [&](const Target& server,
                                 std::int64_t& offset) -> Result<SnapshotFile> {
      const auto sync = FullSync::take(server, attend);
      if (!sync) return sync.error();
      offset = sync->offset;
      return sync->snapshot;
    };
    std::int64_t offset = 0;
    const auto original = snapshot_of(from_.target, offset);
    if (!original) return original.error();
    if (Status applied = importer.apply_until(offset); !applied) return applied;
    // A full sync may join a snapshot that began for another replica, before those writes.
    const auto before = importer.info();
    if (!before) return before.error();
    auto copy = snapshot_of(to_.target, offset);
    while (copy && offset < before->offset()) copy = snapshot_of(to_.target, offset);
    if (!copy) return copy.error();
    const auto keys = verify_copy(*original, *copy, attend);
    if (!keys) return keys.error();
    result_.verified = true;
    say("Both hold the same {}.", counted(*keys, "key"));
    return {};
  }

  Status promote_replica() {
    if (!preflight_.to_follows()) {
      const auto enlistment = preflight_.enlistment();
      if (!enlistment) return enlistment.error();
      auto node = NodeConnection::open(to_.target);
      if (!node) return node.error();
      has_changed_to_ = true;
      if (const auto done = transact(*node, enlistment->steps); !done) return done.error();
    }
    say("Waiting for {} to be in step, as a replica.", shown(to_.name()));
    Status status = await_following(to_.target);
    if (status) status = await_go_ahead([] { return Status{}; });
    if (!status) return status;
    auto node = NodeConnection::open(to_.target);
    if (!node) return node.error();
    // A server that had no replica takes a new id when it gets its first.
    const auto old = info_of(from_.target, "replication");
    if (!old) return old.error();
    PromotedReplica replica{to_.target, std::move(*node), std::string{old->text("master_replid")}};
    return move_writes(replica);
  }

  Status await_go_ahead(Attend keep_in_step) {
    if (plan_.wait_for.empty()) return {};
    say("Keeping in step until {} exists.", shown(plan_.wait_for));
    for (std::error_code error; !std::filesystem::exists(plan_.wait_for, error);) {
      if (interrupted()) return Error{"interrupted"};
      if (Status kept = keep_in_step(); !kept) return kept;
      std::this_thread::sleep_for(20ms);
    }
    return {};
  }

  Status move_writes(Successor& successor) {
    const auto retirement = preflight_.retirement();
    if (!retirement) return retirement.error();
    say("Cutting over.");
    const auto paused = cut_over(from_.target, *retirement, successor, plan_.cutover_timeout);
    if (!paused) return paused.error();
    result_.paused = *paused;
    say("{} takes the writes now. They were held for {}.", shown(result_.to),
        human_duration(*paused));
    return {};
  }

  // The other members come last, so that an interrupted cutover leaves no member unable to lead.
  void settle_old_server() {
    stream_.reset();
    result_.old = Migrated::Old::refuses_writes;
    for (const Target& member : from_.other_members) {
      if (const Status retired = retire_member(member); !retired) {
        result_.left_to_do.push_back(
            fmt::format("{}. If elected it would take writes: set min-replicas-to-write {} on it.",
                        retired.error().message, kRetiredMinReplicas));
      }
    }
    if (preflight_.from_will_follow()) {
      say("Waiting for {} to follow.", shown(from_.name()));
      const Status follows = await_following(from_.target);
      result_.old = follows ? Migrated::Old::follows : Migrated::Old::cannot_follow;
      if (!follows) {
        result_.left_to_do.push_back(fmt::format(
            "FROM refuses writes, but does not follow yet: {}.", follows.error().message));
      }
    }
    if (!result_.left_to_do.empty()) result_.outcome = Exit::found;
  }

  static Status retire_member(const Target& member) {
    const auto retirement = retire_by_refusing(member);
    if (!retirement) return retirement.error();
    auto node = NodeConnection::open(member);
    const auto done = node ? transact(*node, retirement->steps) : node.error();
    return done ? Status{} : done.error();
  }

  void fail(const Error& error) {
    const std::string_view state_of_to =
        !has_changed_to_ ? ""
        : preflight_.imports()
            ? ". TO holds a partial copy, which --replace deletes on the next run"
            : ". TO is left as a replica of FROM";
    result_.outcome =
        Error{fmt::format("{}; the writes were not moved{}", error.message, state_of_to)};
  }

  const MigrationEnd& from_;
  MigrationEnd to_;  // Its address follows the primary.
  const MigrationPlan& plan_;
  Console& console_;
  Preflight preflight_;
  std::optional<SnapshotFile> snapshot_;
  std::optional<SourceStream> stream_;
  RdbMetadata metadata_;
  bool has_changed_to_ = false;
  Migrated result_;
};

}  // namespace

Migrated migrate(const Target& from, const Target& to, const MigrationPlan& plan,
                 Console& console) {
  catch_interrupts();
  const auto old = locate(from);
  if (!old) return {.outcome = old.error()};
  const auto successor = locate(to);
  if (!successor) return {.outcome = successor.error()};
  return Migration{*old, *successor, plan, console}.run();
}

}  // namespace mayfly::ctl
