// MIGRATE. Its client waits for the other server, and all other clients go on being served.

#include <algorithm>
#include <memory>

#include "commands/command_table.h"
#include "commands/executor.h"
#include "common/numbers.h"
#include "server/admin/families.h"
#include "server/admin/key_transfer.h"
#include "server/clients/handler.h"
#include "server/dispatch/blocking.h"
#include "server/dispatch/command_runner.h"

namespace mayfly {
namespace {

constexpr std::size_t kKeyAt = 3;
constexpr std::size_t kOptionsAt = 6;

// Those after KEYS, or else the one at the usual place.
Args keys_in(Args args) {
  for (std::size_t i = kOptionsAt; i < args.size(); ++i) {
    if (equals_ignoring_case(args[i], "keys")) {
      return args[kKeyAt].empty() ? args.subspan(i + 1) : Args{};
    }
    i += equals_ignoring_case(args[i], "auth") ? 1 : equals_ignoring_case(args[i], "auth2") ? 2 : 0;
  }
  return args.subspan(kKeyAt, 1);
}

void visit_keys(Args args, KeyVisitor visit) {
  for (const auto key : keys_in(args)) visit(key);
}

struct Migration {
  KeyTransfer::Plan plan;
  bool copies = false;
};

std::optional<Migration> options_args(Call& call) {
  Migration migration;
  for (std::size_t i = kOptionsAt; i < call.argc(); ++i) {
    const std::size_t credentials = call.arg_is(i, "auth") ? 1 : call.arg_is(i, "auth2") ? 2 : 0;
    if (call.arg_is(i, "copy")) {
      migration.copies = true;
    } else if (call.arg_is(i, "replace")) {
      migration.plan.replaces = true;
    } else if (credentials > 0 && i + credentials < call.argc()) {
      std::vector<std::string_view> login{"AUTH"};
      while (login.size() <= credentials) login.push_back(call.arg(++i));
      migration.plan.login = encode_request(login);
    } else if (!call.arg_is(i, "keys")) {
      return refuse(call, kSyntaxError);
    } else if (call.arg(kKeyAt).empty()) {
      break;
    } else {
      return refuse(
          call,
          "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string");
    }
  }
  return migration;
}

std::optional<Migration> migration_args(Call& call) {
  auto migration = options_args(call);
  const auto timeout = migration ? call.integer_arg(5) : std::nullopt;
  const auto target_db = timeout ? call.integer_arg(4) : std::nullopt;
  if (!target_db) return std::nullopt;
  const auto port = parse_integer(call.arg(2)).value_or(0);
  if (port < 1 || port > UINT16_MAX) return refuse(call, "ERR the port must be from 1 to 65535");

  KeyTransfer::Plan& plan = migration->plan;
  plan.target = {std::string{call.arg(1)}, static_cast<std::uint16_t>(port)};
  plan.target_db = *target_db;
  plan.patience = *timeout <= 0 ? 1s : std::min<Milliseconds>(Milliseconds{*timeout}, 24h);
  plan.db = call.db().index();
  for (const auto key : keys_in(call.args())) {
    if (call.db().find(key) != nullptr) plan.keys.emplace_back(key);
  }
  std::ranges::sort(plan.keys);
  plan.keys.erase(std::unique(plan.keys.begin(), plan.keys.end()), plan.keys.end());
  return migration;
}

// What is left of a MIGRATE once its handler has returned. Blocking calls it in each turn.
struct Remainder {
  bool operator()(Reply& reply, Blocking::Time time) const {
    if (time == Blocking::Time::is_up) {
      reply.error("IOERR error or timeout: MIGRATE was ended by CLIENT UNBLOCK");
      return true;
    }
    if (session.closed() || !transfer->advance()) return false;
    std::string error = transfer->failure();
    if (const auto moved = transfer->moved(); !copies && !moved.empty()) {
      // The node may have been paused or demoted since the command was admitted.
      if (admission.must_wait(kWrite)) return false;
      const auto refusal = admission.refusal(kWrite);
      refusal.empty() ? remove(moved) : void(error = refusal);
    }
    error.empty() ? reply.ok() : reply.error(error);
    return true;
  }

  // Running DEL logs the removal, and has the reply gate hold what takes the place of its reply.
  void remove(std::vector<std::string_view> args) const {
    args.insert(args.begin(), "DEL");
    const std::size_t reply_start = session.reply.position();
    const Command* migrate = session.state.last_command;
    const Meter::Repeat uncounted{services.executor.meter()};
    runner.run(session, *services.table.find("del"), kWrite, {args});
    session.outbox().bytes().truncate(reply_start);
    session.state.last_command = migrate;
    session.end_command();
  }

  const Services& services;
  Session& session;
  Admission& admission;
  CommandRunner& runner;
  std::shared_ptr<KeyTransfer> transfer;
  bool copies;
};

void migrate(Call& call, Session& session, Dialer& dialer, Admission& admission,
             CommandRunner& runner, Blocking& blocking) {
  auto migration = migration_args(call);
  if (!migration) return;
  if (migration->plan.keys.empty()) return call.reply().status("NOKEY");
  if (call.services().executor.nested()) {
    return call.reply().error(
        "ERR MIGRATE waits for another server, so it cannot run in a transaction or a script");
  }
  auto transfer =
      std::make_shared<KeyTransfer>(call.services(), dialer, std::move(migration->plan));
  blocking.wait_until(session,
                      Remainder{call.services(), session, admission, runner, std::move(transfer),
                                migration->copies},
                      0ms);
}

constexpr KeywordKeys kAfterKeys[] = {
    {.keyword = "KEYS", .search_from = -2, .last = -1, .incomplete = true}};

constexpr Command kCommands[] = {
    {.name = "migrate",
     .run = inject<migrate>,
     .arity = -6,
     .flags = kWrite | kDangerous | kSecret,
     .keys = {.first = 3, .last = 3, .step = 1, .all = visit_keys, .keywords = kAfterKeys},
     .needs = kNeedsToTake,
     .tips = {Tip::nondeterministic_output},
     .syntax = "host port key db timeout [COPY] [REPLACE] [AUTH password|AUTH2 username password] "
               "[KEYS key [key ...]]",
     .summary = "Moves or copies keys to another server. With KEYS, `key` must be empty.",
     .differs = "Only writers of those keys wait for it, so it cannot run in a transaction or a "
                "script. Each call makes a new connection, with TLS if `tls-replication` is on. "
                "Each value is encoded in one go, as by DUMP."},
};

}  // namespace

void add_migrate_command(CommandTable& table) { table.add("generic", kCommands, kNeedsSession); }

}  // namespace mayfly
