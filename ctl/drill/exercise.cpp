#include "ctl/drill/exercise.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "ctl/cli/interrupt.h"
#include "ctl/members/roster_editor.h"
#include "ctl/verify/comparison.h"

namespace mayfly::ctl::drill {
namespace {

constexpr Milliseconds kPatience = 60s;
constexpr Milliseconds kCalm = 500ms;  // How long the load runs before and after the fault.
constexpr std::uint64_t kSeeds = 2000;
constexpr std::size_t kPipeline = 500;

// This table is indexed by Action.
constexpr std::string_view kActionWords[] = {
    "is killed",          "is told to shut down",
    "is started",         "is frozen",
    "is thawed",          "is cut off from the other nodes",
    "is connected again", "loses all its files"};

void send_seed(NodeConnection& primary, const std::string& key, std::uint64_t number) {
  switch (number % 5) {
    case 0:
      return primary.send({"SET", key, "seed"});
    case 1:
      return primary.send({"RPUSH", key, "a", "b", "c"});
    case 2:
      return primary.send({"SADD", key, "a", "b", "c"});
    case 3:
      return primary.send({"ZADD", key, "1", "a", "2", "b"});
    default:
      return primary.send({"HSET", key, "a", "1", "b", "2"});
  }
}

// Says for each key whether the node lacks it.
Result<std::vector<bool>> absences(NodeConnection& node, const std::vector<std::string>& keys) {
  std::vector<bool> absent;
  for (std::size_t sent = 0; absent.size() < keys.size();) {
    const std::size_t end = std::min(keys.size(), sent + kPipeline);
    for (; sent < end; ++sent) node.send({"EXISTS", keys[sent]});
    while (absent.size() < sent) {
      const auto reply = node.receive();
      if (!reply) return reply.error();
      if (reply->is_error()) return node.failure(reply->text);
      absent.push_back(reply->integer == 0);
    }
  }
  return absent;
}

}  // namespace

Status status_of(const Outcome& outcome) {
  return outcome.ok() ? Status{} : Error{outcome.message};
}

Exercise::Exercise(Stage& stage)
    : stage_{stage}, prefix_{fmt::format("mayfly-drill:{:08x}:", std::random_device{}())} {
  for (const Stage::Node& node : stage.nodes()) {
    if (!node.newcomer) members_.insert(history_.nodes.size());
    history_.nodes.push_back(node.name);
  }
}

Result<History> Exercise::run(Stage& stage, Script script) {
  Exercise it{stage};
  History& history = it.history_;
  it.await_recovery();
  if (!it.failed()) history.completed = it.seed();
  if (it.failed()) return history.completed.error();

  Load& load = it.load_.emplace(stage.nodes(), it.prefix_);
  for (std::size_t i = 0; i < history.nodes.size(); ++i) {
    if (!it.members_.contains(i)) load.member_leaves(i);
  }
  const auto await_writes = [&] {
    const Moment from = load.now();
    it.await([&]() -> Status {
      const auto write = load.latest_write();
      if (!write || write->sent <= from) return Error{"no node acknowledged a write"};
      const auto silent = load.silent_address(from);
      if (!silent) return {};
      return Error{fmt::format("the primary-port of {} took no write", history.nodes[*silent])};
    });
  };
  await_writes();
  it.linger(kCalm);
  it.await_recovery();
  if (it.failed()) return history.completed.error();
  script(it);
  it.await_recovery();
  await_writes();
  it.linger(kCalm);
  load.finish(history);

  it.await_recovery();
  if (!it.failed()) history.completed = it.audit();
  if (!it.failed()) history.converged = it.check_equal();
  return std::move(history);
}

std::vector<std::size_t> Exercise::replicas() const {
  std::vector<std::size_t> others;
  for (const std::size_t i : members_) {
    if (i != primary_) others.push_back(i);
  }
  return others;
}

void Exercise::inflict(Action action, std::size_t node) {
  step(fmt::format("{} {}", history_.nodes[node], kActionWords[static_cast<int>(action)]), [&] {
    const bool mends =
        action == Action::start || action == Action::thaw || action == Action::rejoin;
    if (!mends) load_->member_leaves(node);
    Status applied = stage_.apply(action, node);
    if (mends) load_->member_returns(node);
    return applied;
  });
}

void Exercise::add_member(std::size_t node) {
  step(history_.nodes[node] + " is added to the group",
       [&] { return status_of(RosterEditor{target(*members_.begin())}.add(target(node))); });
  members_.insert(node);
  load_->member_returns(node);
}

void Exercise::remove_member(std::size_t node) {
  load_->member_leaves(node);
  members_.erase(node);
  step(history_.nodes[node] + " is removed from the group",
       [&] { return status_of(RosterEditor{target(*members_.begin())}.remove(target(node))); });
  inflict(Action::stop, node);
}

void Exercise::step(std::string text, FunctionRef<Status()> work) {
  if (interrupted()) history_.completed = Error{"interrupted"};
  if (failed()) return;
  history_.actions.push_back({load_->now(), std::move(text), true});
  history_.completed = work();
}

void Exercise::linger(Milliseconds duration) {
  wait_until([this] { return failed(); }, duration);
}

void Exercise::await(FunctionRef<Status()> condition) {
  if (failed()) return;
  wait_until([&] { return static_cast<bool>(history_.completed = condition()); }, kPatience, 20ms);
}

void Exercise::await_successor(std::size_t old_primary) {
  await([&]() -> Status {
    if (load_->latest_write()->node != old_primary) return {};
    return Error{fmt::format("no node took over from {}", history_.nodes[old_primary])};
  });
}

void Exercise::await_recovery() {
  await([this] { return check_recovered(); });
}

Status Exercise::check_recovered() {
  std::vector<std::size_t> primaries;
  for (const std::size_t i : members_) {
    const auto reply = ask(target(i), {"INFO", "replication", "failover"});
    if (!reply) return reply.error();
    const NodeInfo info{reply->text};
    const NodeState state = state_in(info);
    if (state == NodeState::primary) {
      primaries.push_back(i);
    } else if (state != NodeState::replica) {
      return Error{fmt::format("{} {}", history_.nodes[i], words_for(state).predicate)};
    } else if (info.integer("failover_recovering") != 0) {
      return Error{fmt::format("{} is still recovering", history_.nodes[i])};
    }
  }
  if (primaries.size() != 1) return Error{fmt::format("{} nodes are primaries", primaries.size())};
  primary_ = primaries.front();
  return {};
}

Status Exercise::check_equal() {
  std::vector<Target> others;
  for (const std::size_t node : replicas()) others.push_back(target(node));
  const auto comparison = compare(target(primary_), others, kPatience);
  return comparison ? comparison->all_equal() : comparison.error();
}

std::string Exercise::seed_key(std::uint64_t number) const {
  return fmt::format("{}seed:{}", prefix_, number);
}

Status Exercise::seed() {
  auto primary = NodeConnection::open(target(primary_));
  if (!primary) return primary.error();
  for (std::uint64_t i = 0; i < kSeeds; ++i) {
    send_seed(*primary, seed_key(i), i);
    primary->send({"EXPIRE", seed_key(i), kKeySeconds});
  }
  for (std::uint64_t i = 0; i < 2 * kSeeds; ++i) {
    const auto reply = primary->receive();
    if (!reply) return reply.error();
    if (reply->is_error()) return primary->failure(reply->text);
  }
  history_.seeded = kSeeds;
  return check_equal();
}

Status Exercise::audit() {
  auto primary = NodeConnection::open(target(primary_));
  if (!primary) return primary.error();
  std::vector<std::string> keys;
  std::vector<Write*> writes;
  for (Write& write : history_.writes) writes.push_back(&write);
  for (OneAddressClient& client : history_.one_address) {
    for (Write& write : client.writes) writes.push_back(&write);
  }
  for (const Write* write : writes) keys.push_back(load_->key_of(*write));
  for (std::uint64_t i = 0; i < kSeeds; ++i) keys.push_back(seed_key(i));
  const auto absent = absences(*primary, keys);
  if (!absent) return absent.error();
  auto next = absent->begin();
  for (Write* write : writes) write->lost = *next++;
  history_.seeds_missing = std::count(next, absent->end(), true);
  return {};
}

}  // namespace mayfly::ctl::drill
