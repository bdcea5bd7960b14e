// The commands with which a replica describes itself and asks for the replication stream.

#include "commands/command_table.h"
#include "common/numbers.h"
#include "persistence/rdb/checksum.h"
#include "persistence/rdb/writer.h"
#include "server/admin/families.h"
#include "server/clients/clients.h"
#include "server/clients/handler.h"
#include "server/clients/replica_connections.h"
#include "server/group/membership.h"
#include "server/roles/planned_failover.h"
#include "server/roles/roles.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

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
  } else if (name == "rdb-filter-only" && (value.empty() || lower_case(value) == "functions")) {
    using enum ReplicaHello::Contents;
    hello.contents = value.empty() ? nothing : functions;
  } else if (name == "capa" && equals_ignoring_case(value, "eof")) {
    hello.takes_eof_mark = true;
  } else if (name == "version") {
    hello.reads_valkey_9 = parse_integer(value.substr(0, value.find('.'))) >= 9;
  } else if (name == "member" && is_word) {
    hello.member = value;
  } else if (name == "run" && parse_integer(value)) {
    hello.run = static_cast<std::uint64_t>(number);
  } else if (name == "term" && number >= 0) {
    hello.term = Term{static_cast<std::uint64_t>(number)};
  } else {
    return name == "capa";
  }
  return true;
}

// An ACK gets no reply. It means something only on a ReplicaConnection, which takes it itself.
void replconf(Call& call, Session& session) {
  if (call.argc() % 2 == 0) return call.reply().error(kSyntaxError);
  if (call.argc() > 1 && call.arg_is(1, "ack")) return;
  for (std::size_t i = 1; i < call.argc(); i += 2) {
    if (!take_option(session.state.hello, lower_case(call.arg(i)), call.arg(i + 1))) {
      return call.reply().error(fmt::format("ERR Unrecognized REPLCONF option: {}", call.arg(i)));
    }
  }
  call.reply().ok();
}

// All that decides whether this node can feed a replica.
struct FeedSource {
  const Keyspace& keyspace;
  const RoleState& role;
  const Replica& replica;
  const PlannedFailover& failover;
  const Membership& group;

  // The error reply, or empty.
  std::string_view refusal(const ReplicaHello& hello) const {
    if (!hello.member.empty() && !group.welcomes(hello)) {
      return "NOMASTERLINK This node is not the primary of that term";
    }
    if (role.is_primary()) return {};
    if (failover.under_way()) return "NOMASTERLINK Can't SYNC while failing over";
    // A replica that is cut off may hold the last copy, which is worth a backup. But an empty one
    // would pass for the primary's data, and take the place of a good file.
    const bool is_backup = hello.snapshot_only && keyspace.size() > 0 && !role.loading();
    if (is_backup || replica.stage() == Replica::Stage::streaming) return {};
    return "NOMASTERLINK Can't SYNC while not connected with my master";
  }
};

// A snapshot with no keys is small, so it is written at once, as the connection's last reply.
void send_without_keys(Call& call, Session& session) {
  const ReplicaHello& hello = session.state.hello;
  if (!hello.snapshot_only || hello.speaks_psync) {
    return call.reply().error("ERR A filtered snapshot needs REPLCONF rdb-only 1, and SYNC");
  }
  RdbMetadata metadata;
  metadata.saved_at = call.now();
  if (hello.contents == ReplicaHello::Contents::functions) {
    metadata.functions = call.services().keyspace.libraries().sources();
  }
  ByteBuffer snapshot;
  RdbWriter writer{snapshot};
  writer.header(metadata);
  writer.finish();
  Checksum checksum;
  checksum.add(snapshot.view());
  snapshot.append(checksum.trailer());
  call.reply().raw(fmt::format("${}\r\n{}", snapshot.size(), snapshot.view()));
  session.end_after_reply();
}

void start_feed(Call& call, Session& session, ReplicaConnections& replicas,
                const FeedSource& source, std::optional<Feeds::Held> held) {
  const ReplicaHello& hello = session.state.hello;
  if (const auto refusal = source.refusal(hello); !refusal.empty())
    return call.reply().error(refusal);
  if (hello.contents != ReplicaHello::Contents::all) return send_without_keys(call, session);
  replicas.adopt(session, std::move(held),
                 [source, &hello] { return source.refusal(hello).empty(); });
}

void sync(Call& call, Session& session, ReplicaConnections& replicas, RoleState& role,
          Replica& replica, PlannedFailover& failover, Membership& group) {
  session.state.hello.speaks_psync = false;
  start_feed(call, session, replicas, {call.services().keyspace, role, replica, failover, group},
             std::nullopt);
}

void psync(Call& call, Session& session, ReplicaConnections& replicas, RoleState& role,
           Replica& replica, PlannedFailover& failover, Membership& group, Roles& roles,
           ReplicationLog& repl_log) {
  const auto next = call.integer_arg(2);
  if (!next) return;
  if (call.argc() > 3 && call.arg_is(3, "failover")) {
    if (group.is_member()) {
      return call.reply().error("ERR PSYNC FAILOVER can't be sent to a member of a group.");
    }
    if (role.is_primary())
      return call.reply().error("ERR PSYNC FAILOVER can't be sent to a master.");
    if (call.arg(1) != repl_log.state().id) {
      return call.reply().error("ERR PSYNC FAILOVER replid must match my replid.");
    }
    roles.promote();
  }
  // The replica names the first byte that it wants, counting from 1.
  std::optional<Feeds::Held> held;
  if (call.arg(1) != "?" && *next >= 1) held = {std::string{call.arg(1)}, Offset{*next - 1}};
  start_feed(call, session, replicas, {call.services().keyspace, role, replica, failover, group},
             std::move(held));
}

constexpr CommandFlags kSyncs = kAdmin | kNoScript | kNoMulti;

constexpr Command kCommands[] = {
    {.name = "replconf",
     .run = inject<replconf>,
     .flags = kAboutServer | kAdmin | kAllowBusy,
     .summary = "A replica describes itself, or acknowledges the stream."},
    {.name = "psync",
     .run = inject<psync>,
     .arity = -3,
     .flags = kSyncs,
     .syntax = "replicationid offset",
     .summary = "A replica asks for the stream from an offset, or else for a snapshot first."},
    {.name = "sync",
     .run = inject<sync>,
     .arity = 1,
     .flags = kSyncs,
     .summary = "Asks for a snapshot, and then the stream."},
};

}  // namespace

void add_sync_commands(CommandTable& table) { table.add("server", kCommands, kNeedsSession); }

}  // namespace mayfly
