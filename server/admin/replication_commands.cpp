// The commands with which replicas sync, and with which operators change and observe roles.

#include <fmt/core.h>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "common/numbers.h"
#include "common/settings/config.h"
#include "primary/feeds.h"
#include "server/admin/arguments.h"
#include "server/admin/families.h"
#include "server/clients/blocking.h"
#include "server/clients/dispatcher.h"
#include "server/clients/session.h"
#include "server/failover/election_commands.h"
#include "server/failover/membership.h"
#include "server/node.h"
#include "server/persistence/persistence.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

std::optional<Address> address_arg(Call& call, std::size_t i) {
  auto address = Address::parse(fmt::format("{}:{}", call.arg(i), call.arg(i + 1)));
  if (address) return *address;
  call.reply().error(is_plain_word(call.arg(i)) ? "ERR Invalid master port" : "ERR Invalid host");
  return std::nullopt;
}

void replicaof(Call& call) {
  Node& node = Session::of(call).node();
  if (node.roles().group() != nullptr) {
    return call.reply().error(
        "ERR REPLICAOF not allowed in a failover group, which elects its primary: see FAILOVER.");
  }
  if (node.roles().failover().under_way()) {
    return call.reply().error("ERR REPLICAOF not allowed while failing over.");
  }
  std::optional<Address>& setting = node.config().settings.replication.replicaof;
  if (call.arg_is(1, "no") && call.arg_is(2, "one")) {
    setting.reset();
    node.roles().promote();
    return call.reply().ok();
  }
  const auto primary = address_arg(call, 1);
  if (!primary) return;
  if (primary == setting) return call.reply().status("OK Already connected to specified master");
  setting = primary;
  // The rest of a transaction was admitted on a primary, and must run on one.
  node.dispatcher().after_command([&node, &setting] {
    if (setting) node.roles().demote(setting);
  });
  call.reply().ok();
}

void role(Call& call) {
  Node& node = Session::of(call).node();
  Reply& reply = call.reply();
  const std::int64_t offset = number_of(node.repl_log().offset());
  if (!node.roles().appears_primary()) {
    constexpr std::string_view kStates[] = {"connect", "connecting", "sync", "sync", "connected"};
    const Replica& replica = node.roles().replica();
    const Address primary = replica.primary().value_or(Address{"?", 0});
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(primary.host);
    reply.integer(primary.port);
    reply.bulk(kStates[static_cast<int>(replica.stage())]);
    return reply.integer(replica.stage() == Replica::Stage::streaming ? offset : -1);
  }
  reply.array(3);
  reply.bulk("master");
  reply.integer(offset);
  const std::size_t position = reply.position();
  std::size_t count = 0;
  node.feeds().for_each([&](const Feed& feed) {
    if (feed.stage() != Feed::Stage::streaming) return;
    ++count;
    reply.array(3);
    reply.bulk(feed.hello().address.host);
    reply.bulk(NumberText{feed.hello().address.port});
    reply.bulk(NumberText{number_of(feed.applied().value_or(Offset{}))});
  });
  reply.array_since(position, count);
}

void take_acknowledgement(Call& call) {
  Feed* feed = Session::of(call).feed();
  const auto applied = parse_integer(call.arg(2));
  if (feed == nullptr || !applied) return;
  const auto synced =
      call.argc() == 5 && call.arg_is(3, "fack") ? parse_integer(call.arg(4)) : std::nullopt;
  feed->hear(call.services().clock.steady());
  feed->acknowledge(Offset{*applied}, synced ? std::optional{Offset{*synced}} : std::nullopt);
}

// Returns false for an option that is unknown, or has a value that it cannot have.
bool take_option(ReplicaHello& hello, const std::string& name, std::string_view value) {
  constexpr std::size_t kLongestHost = 255;
  const std::int64_t number = parse_integer(value).value_or(-1);
  const bool is_word = is_plain_word(value) && value.size() <= kLongestHost &&
                       value.find_first_of(",=") == std::string_view::npos;
  if (name == "listening-port" && number >= 0 && number <= UINT16_MAX) {
    hello.address.port = static_cast<std::uint16_t>(number);
  } else if (name == "ip-address" && is_word) {
    hello.address.host = value;
  } else if (name == "rdb-only" && (number == 0 || number == 1)) {
    hello.snapshot_only = number == 1;
  } else if (name == "member" && is_word) {
    hello.member = value;
  } else if (name == "run" && parse_integer(value)) {
    hello.run = static_cast<std::uint64_t>(number);
  } else if (name == "term" && number >= 0) {
    hello.term = Term{static_cast<std::uint64_t>(number)};
  } else {
    return name == "capa" || name == "version";
  }
  return true;
}

void replconf(Call& call) {
  if (call.argc() % 2 == 0) return call.reply().error(kSyntaxError);
  if (call.argc() > 1 && call.arg_is(1, "ack")) return take_acknowledgement(call);
  for (std::size_t i = 1; i < call.argc(); i += 2) {
    if (!take_option(Session::of(call).state.hello, lower_case(call.arg(i)), call.arg(i + 1))) {
      return call.reply().error(fmt::format("ERR Unrecognized REPLCONF option: {}", call.arg(i)));
    }
  }
  call.reply().ok();
}

void start_feed(Call& call, std::optional<Feeds::Held> held) {
  Session& session = Session::of(call);
  Roles& roles = session.node().roles();
  if (session.feed() != nullptr) return;
  const ReplicaHello& hello = session.state.hello;
  if (!hello.member.empty() && (roles.group() == nullptr || !roles.group()->welcomes(hello))) {
    return call.reply().error("NOMASTERLINK This node is not the primary of that term");
  }
  if (roles.failover().under_way() && !roles.is_primary()) {
    return call.reply().error("NOMASTERLINK Can't SYNC while failing over");
  }
  // A replica that is cut off may hold the last copy, which is worth a backup. But an empty one
  // would pass for the primary's data, and take the place of a good file.
  const bool is_backup = hello.snapshot_only && session.node().keyspace().size() > 0;
  if (!roles.is_primary() && !is_backup && roles.replica().stage() != Replica::Stage::streaming) {
    return call.reply().error("NOMASTERLINK Can't SYNC while not connected with my master");
  }
  session.node().forget(session);
  session.attach(session.node().feeds().open(session.state.hello, held));
}

void sync(Call& call) {
  Session::of(call).state.hello.speaks_psync = false;
  start_feed(call, std::nullopt);
}

void psync(Call& call) {
  Node& node = Session::of(call).node();
  const auto next = call.integer_arg(2);
  if (!next) return;
  if (call.argc() > 3 && call.arg_is(3, "failover")) {
    if (node.roles().group() != nullptr) {
      return call.reply().error("ERR PSYNC FAILOVER can't be sent to a member of a group.");
    }
    if (node.roles().is_primary())
      return call.reply().error("ERR PSYNC FAILOVER can't be sent to a master.");
    if (call.arg(1) != node.repl_log().state().id) {
      return call.reply().error("ERR PSYNC FAILOVER replid must match my replid.");
    }
    node.roles().promote();
  }
  if (call.arg(1) == "?" || *next < 1) return start_feed(call, std::nullopt);
  start_feed(call, Feeds::Held{call.arg(1), Offset{*next - 1}});
}

// Replies now if it can or if it may not wait, and otherwise waits.
void wait_for_replicas(Call& call, Milliseconds timeout, const Blocking::Attempt& attempt) {
  Session& session = Session::of(call);
  const bool may_wait = !call.services().executor.nested();
  if (attempt(call.reply(), may_wait ? Blocking::Time::remains : Blocking::Time::is_up)) return;
  session.node().roles().ask_for_acknowledgements();
  session.node().blocking().wait_until(session, attempt, timeout);
}

void wait(Call& call) {
  Node& node = Session::of(call).node();
  if (!node.roles().is_primary()) {
    return call.reply().error("ERR WAIT cannot be used with replica instances.");
  }
  const auto wanted = call.integer_arg(1);
  const auto timeout = wanted ? timeout_arg(call, 2) : std::nullopt;
  if (!timeout) return;
  const Offset offset = Session::of(call).state.last_write;
  wait_for_replicas(call, *timeout, [&node, offset, wanted](Reply& reply, Blocking::Time time) {
    const std::size_t holding = node.feeds().count_applied(offset);
    if (std::cmp_less(holding, *wanted) && time == Blocking::Time::remains) return false;
    reply.count(holding);
    return true;
  });
}

void waitaof(Call& call) {
  Node& node = Session::of(call).node();
  const auto local = call.integer_arg(1);
  if (!local) return;
  if (*local != 0 && *local != 1) {
    return call.reply().error("ERR value is out of range, value must between 0 and 1");
  }
  const auto remote = call.integer_arg(2);
  if (remote && *remote < 0)
    return call.reply().error("ERR value is out of range, must be positive");
  const auto timeout = remote ? timeout_arg(call, 3) : std::nullopt;
  if (!timeout) return;
  if (!node.roles().is_primary()) {
    return call.reply().error("ERR WAITAOF cannot be used with replica instances.");
  }
  if (*local == 1 && !node.persistence().condition().aof_on) {
    return call.reply().error(
        "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  }
  if (*local == 1) node.persistence().hasten_sync();
  const Offset offset = Session::of(call).state.last_write;
  wait_for_replicas(call, *timeout, [&node, offset, local, remote](Reply& reply, auto time) {
    const auto& marks = node.persistence().condition().marks;
    const int here = marks && marks->synced >= offset ? 1 : 0;
    const std::size_t there = node.feeds().count_synced(offset);
    const bool enough = here >= *local && std::cmp_greater_equal(there, *remote);
    if (!enough && time == Blocking::Time::remains) return false;
    reply.array(2);
    reply.integer(here);
    reply.count(there);
    return true;
  });
}

std::optional<FailoverPlan> failover_plan(Call& call) {
  FailoverPlan plan;
  for (std::size_t i = 1; i < call.argc(); ++i) {
    if (call.arg_is(i, "timeout") && i + 1 < call.argc() && plan.deadline == kNever) {
      const auto timeout = timeout_arg(call, ++i);
      if (timeout == 0ms) call.reply().error("ERR FAILOVER timeout must be greater than 0");
      if (timeout.value_or(0ms) == 0ms) return std::nullopt;
      plan.deadline = call.services().clock.steady() + *timeout;
    } else if (call.arg_is(i, "to") && i + 2 < call.argc() && !plan.successor) {
      plan.successor = address_arg(call, i + 1);
      if (!plan.successor) return std::nullopt;
      i += 2;
    } else if (call.arg_is(i, "force") && !plan.force) {
      plan.force = true;
    } else {
      call.reply().error(kSyntaxError);
      return std::nullopt;
    }
  }
  if (!plan.force || (plan.successor && plan.deadline != kNever)) return plan;
  call.reply().error(
      "ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  return std::nullopt;
}

void failover(Call& call) {
  Roles& roles = Session::of(call).node().roles();
  Membership* group = roles.group();
  if (call.argc() == 2 && call.arg_is(1, "abort")) {
    if (group != nullptr && group->handing_over()) return reply_with(call, group->abort_handover());
    if (!roles.failover().under_way()) return call.reply().error("ERR No failover in progress.");
    roles.failover().abort("FAILOVER ABORT");
    return call.reply().ok();
  }
  const auto plan = failover_plan(call);
  if (!plan) return;
  if (roles.failover().under_way() || (group != nullptr && group->handing_over())) {
    return call.reply().error("ERR FAILOVER already in progress.");
  }
  if (!roles.is_primary()) {
    return call.reply().error("ERR FAILOVER is not valid when server is a replica.");
  }
  if (group != nullptr) return reply_with(call, group->hand_over(*plan));
  const Status begun = roles.failover().begin(*plan);
  begun ? call.reply().ok() : call.reply().error(begun.error().message);
}

constexpr CommandFlags kChangesRole = kAdmin | kNoScript | kStale;
constexpr CommandFlags kSyncs = kAdmin | kNoScript | kNoMulti;

constexpr Command kServerCommands[] = {
    {.name = "replicaof",
     .run = replicaof,
     .arity = 3,
     .flags = kChangesRole,
     .syntax = "host port",
     .summary = "Follows that primary or, with NO ONE, becomes a primary.",
     .differs = "Inside MULTI, a primary becomes a replica only after EXEC."},
    {.name = "slaveof",
     .run = replicaof,
     .arity = 3,
     .flags = kChangesRole,
     .syntax = "host port",
     .summary = "The old name of REPLICAOF."},
    {.name = "role",
     .run = role,
     .arity = 1,
     .flags = kAboutServer | kFast | kDangerous,
     .categories = acl_category("admin"),
     .summary = "Gives the node's role and offset, and its primary or its replicas."},
    {.name = "failover",
     .run = failover,
     .flags = kChangesRole,
     .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     .summary = "Hands the primary's role to a replica, losing no write."},
    {.name = "replconf",
     .run = replconf,
     .flags = kAboutServer | kAdmin | kAllowBusy,
     .summary = "A replica describes itself, or acknowledges the stream."},
    {.name = "psync",
     .run = psync,
     .arity = -3,
     .flags = kSyncs,
     .syntax = "replicationid offset",
     .summary = "A replica asks for the stream from an offset, or else for a snapshot first."},
    {.name = "sync",
     .run = sync,
     .arity = 1,
     .flags = kSyncs,
     .summary = "Asks for a snapshot, and then the stream."},
};

constexpr Command kWaitCommands[] = {
    {.name = "wait",
     .run = wait,
     .arity = 3,
     .flags = kBlocking,
     .categories = acl_category("connection"),
     .tips = {Tip::request_all_shards, Tip::response_agg_min},
     .syntax = "numreplicas timeout",
     .summary = "Waits until that many replicas have this connection's writes."},
    {.name = "waitaof",
     .run = waitaof,
     .arity = 4,
     .flags = kBlocking,
     .categories = acl_category("connection"),
     .tips = {Tip::request_all_shards, Tip::response_agg_min},
     .syntax = "numlocal numreplicas timeout",
     .summary = "Waits until this connection's writes are synced to that many AOFs."},
};

}  // namespace

void add_replication_commands(CommandTable& table) {
  table.add("server", kServerCommands, kNeedsSession);
  table.add("generic", kWaitCommands, kNeedsSession);
}

}  // namespace mayfly
