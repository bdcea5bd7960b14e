// INFO, CONFIG and SHUTDOWN.

#include "commands/command_table.h"
#include "commands/scripting/scripts.h"
#include "common/info.h"
#include "common/settings/config.h"
#include "server/admin/config_file.h"
#include "server/admin/families.h"
#include "server/clients/blocking.h"
#include "server/clients/dispatcher.h"
#include "server/clients/session.h"
#include "server/node.h"
#include "server/shutdown.h"

namespace mayfly {
namespace {

void info(Call& call) {
  Info report{call.args().subspan(1)};
  Session::of(call).node().report(report);
  call.reply().verbatim(report.text());
}

void config_get_command(Call& call) {
  const auto found = config_get(Session::of(call).node().config(), call.args().subspan(2));
  call.reply().map(found.size());
  for (const auto& [name, value] : found) {
    call.reply().bulk(name);
    call.reply().bulk(value);
  }
}

bool names_a_tls_setting(Args pairs) {
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (lower_case(pairs[i]).starts_with("tls-")) return true;
  }
  return false;
}

void config_set_command(Call& call) {
  Node& node = Session::of(call).node();
  Config before = node.config();
  if (const auto set = config_set(node.config(), call.args().subspan(2)); !set) {
    return call.reply().error(set.error().message);
  }
  Status applied = node.reconfigure();
  if (applied && names_a_tls_setting(call.args().subspan(2))) {
    applied = node.environment().reload_tls();
  }
  if (applied) return call.reply().ok();
  node.config() = std::move(before);
  if (const auto undone = node.reconfigure(); !undone) {
    log::error("The old settings could not be restored: {}", undone.error().message);
  }
  call.reply().error("ERR CONFIG SET failed - " + applied.error().message);
}

void config_resetstat(Call& call) {
  Session::of(call).node().reset_counters();
  call.reply().ok();
}

void config_rewrite(Call& call) {
  Node& node = Session::of(call).node();
  if (node.config().file.empty())
    return call.reply().error("ERR The server is running without a config file");
  const Status written = rewrite_config_file(node);
  if (written) return call.reply().ok();
  call.reply().error("ERR Rewriting config file: " + written.error().message);
}

void shutdown(Call& call) {
  Session& session = Session::of(call);
  Shutdown& stop = session.node().shutdown();
  if (call.argc() == 2 && call.arg_is(1, "abort")) {
    return stop.abort() ? call.reply().ok() : call.reply().error("ERR No shutdown in progress.");
  }
  Shutdown::Manner manner;
  for (std::size_t i = 1; i < call.argc(); ++i) {
    if (call.arg_is(i, "nosave") && manner.save != FinalSave::always) {
      manner.save = FinalSave::never;
    } else if (call.arg_is(i, "save") && manner.save != FinalSave::never) {
      manner.save = FinalSave::always;
    } else if (call.arg_is(i, "now")) {
      manner.now = true;
    } else if (call.arg_is(i, "force")) {
      manner.force = true;
    } else {
      return call.reply().error(kSyntaxError);
    }
  }
  if (Scripts& scripts = call.services().scripts; scripts.running() != nullptr) {
    if (manner.save != FinalSave::never) return call.reply().error(scripts.busy_error());
    scripts.abandon();
    session.halt(Session::Halt::blocked);
    return session.node().dispatcher().after_command(
        [&stop] { stop.begin({.save = FinalSave::never, .now = true, .force = true}); });
  }
  stop.begin(manner);
  const auto reply_if_it_fails = [&stop](Reply& reply, Blocking::Time time) {
    if (stop.under_way() && time == Blocking::Time::remains) return false;
    reply.error("ERR Errors trying to SHUTDOWN. Check logs.");
    return true;
  };
  session.node().blocking().wait_until(session, reply_if_it_fails, 0ms);
}

constexpr CommandFlags kManages = kAboutServer | kAdmin;

constexpr Command kCommands[] = {
    {.name = "info",
     .run = info,
     .flags = kLoading | kStale | kDangerous,
     .tips = {Tip::nondeterministic_output, Tip::request_all_shards, Tip::response_special},
     .syntax = "[section [section ...]]",
     .summary = "Reports the node's state and counters.",
     .differs = "`used_memory` counts only data: entries, tables and the eviction policy's notes."},
    {.name = "config|get",
     .run = config_get_command,
     .arity = -3,
     .flags = kManages,
     .syntax = "pattern [pattern ...]",
     .summary = "Gives the settings whose names match."},
    {.name = "config|set",
     .run = config_set_command,
     .arity = -4,
     .flags = kManages | kSecret,
     .shown = ShownArgs::public_settings,
     .tips = {Tip::request_all_nodes, Tip::response_all_succeeded},
     .syntax = "name value [name value ...]",
     .summary = "Changes settings, all or none."},
    {.name = "config|resetstat",
     .run = config_resetstat,
     .arity = 2,
     .flags = kManages,
     .tips = {Tip::request_all_nodes, Tip::response_all_succeeded},
     .summary = "Sets INFO's counters to zero."},
    {.name = "config|rewrite",
     .run = config_rewrite,
     .arity = 2,
     .flags = kManages,
     .tips = {Tip::request_all_nodes, Tip::response_all_succeeded},
     .summary = "Writes the present settings into the file that the node started from."},
    {.name = "shutdown",
     .run = shutdown,
     .flags = kManages | kNoMulti | kAllowBusy,
     .syntax = "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Lets the replicas catch up, saves, and stops the node."},
};

}  // namespace

void add_server_commands(CommandTable& table) { table.add("server", kCommands, kNeedsSession); }

}  // namespace mayfly
