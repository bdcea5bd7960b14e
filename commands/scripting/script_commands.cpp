// The commands that run scripts and functions, and SCRIPT.

#include <fmt/core.h>

#include "commands/command_table.h"
#include "commands/scripting/command_parts.h"
#include "commands/scripting/functions.h"
#include "commands/scripting/script_cache.h"
#include "commands/scripting/script_run.h"
#include "commands/scripting/scripts.h"

namespace mayfly {
namespace {

constexpr std::size_t kFirstKey = 3;

std::optional<std::size_t> key_count(Call& call, std::string_view not_a_number = kNotAnInteger) {
  const auto count = call.integer_arg(kFirstKey - 1, not_a_number);
  if (!count) return std::nullopt;
  if (*count >= 0 && std::cmp_less_equal(*count, call.argc() - kFirstKey)) return *count;
  call.reply().error(*count < 0 ? "ERR Number of keys can't be negative"
                                : "ERR Number of keys can't be greater than number of args");
  return std::nullopt;
}

void run(Call& call, lua::Interpreter& interpreter, const Routine& routine, std::size_t keys) {
  const Args rest = call.args().subspan(kFirstKey);
  ScriptRun{call, routine}.run(interpreter, rest.first(keys), rest.subspan(keys));
}

void eval(Call& call) {
  const auto keys = key_count(call);
  if (!keys) return;
  ScriptCache& cache = scripts_of(call).cache();
  const auto script = cache.add(call.arg(1), ScriptCache::Keep::while_recent);
  if (!script) return call.reply().error(script.error().message);
  run(call, cache.interpreter(), **script, *keys);
}

void evalsha(Call& call) {
  const auto keys = key_count(call);
  if (!keys) return;
  ScriptCache& cache = scripts_of(call).cache();
  const Routine* script = cache.find(call.arg(1));
  if (script == nullptr) return call.reply().error("NOSCRIPT No matching script. Please use EVAL.");
  run(call, cache.interpreter(), *script, *keys);
}

void fcall(Call& call) {
  Functions& functions = scripts_of(call).functions();
  const Routine* function = functions.find(call.arg(1));
  if (function == nullptr) return call.reply().error("ERR Function not found");
  if (const auto keys = key_count(call, "ERR Bad number of keys provided")) {
    run(call, functions.interpreter(), *function, *keys);
  }
}

void script_load(Call& call) {
  const auto script = scripts_of(call).cache().add(call.arg(2), ScriptCache::Keep::until_flushed);
  script ? call.reply().bulk((*script)->name) : call.reply().error(script.error().message);
}

void script_exists(Call& call) {
  call.reply().array(call.argc() - 2);
  for (const auto sha : call.args().subspan(2)) {
    call.reply().count(scripts_of(call).cache().find(sha) != nullptr ? 1 : 0);
  }
}

void script_flush(Call& call) {
  if (!accepts_flush(call)) return;
  scripts_of(call).flush_cache();
  call.reply().ok();
}

void script_kill(Call& call) { kill_running(call, RoutineKind::script); }

void script_debug(Call& call) {
  call.arg_is(2, "no") ? call.reply().ok() : call.reply().error("ERR mayfly has no Lua debugger");
}

constexpr CommandFlags kRuns = kRunsScript | kStale | kMayReplicate;
constexpr CommandFlags kRunsReadOnly = kRunsScript | kStale | kReadOnly;
constexpr KeyPositions kCountedKeys{.counted_at = kFirstKey - 1};

constexpr Command kCommands[] = {
    {.name = "eval",
     .run = eval,
     .arity = -3,
     .flags = kRuns,
     .keys = kCountedKeys,
     .syntax = "script numkeys [key ...] [arg ...]",
     .summary = "Runs a Lua script at one instant.",
     .differs = "`redis.set_repl` changes nothing: every effect is replicated."},
    {.name = "evalsha",
     .run = evalsha,
     .arity = -3,
     .flags = kRuns,
     .keys = kCountedKeys,
     .syntax = "sha1 numkeys [key ...] [arg ...]",
     .summary = "Runs a script that the node has seen."},
    {.name = "eval_ro",
     .run = eval,
     .arity = -3,
     .flags = kRunsReadOnly,
     .keys = kCountedKeys,
     .syntax = "script numkeys [key ...] [arg ...]",
     .summary = "Runs a Lua script that may not write."},
    {.name = "evalsha_ro",
     .run = evalsha,
     .arity = -3,
     .flags = kRunsReadOnly,
     .keys = kCountedKeys,
     .syntax = "sha1 numkeys [key ...] [arg ...]",
     .summary = "Runs a script that the node has seen, and that may not write."},
    {.name = "fcall",
     .run = fcall,
     .arity = -3,
     .flags = kRuns,
     .keys = kCountedKeys,
     .syntax = "function numkeys [key ...] [arg ...]",
     .summary = "Runs a library's function at one instant."},
    {.name = "fcall_ro",
     .run = fcall,
     .arity = -3,
     .flags = kRunsReadOnly,
     .keys = kCountedKeys,
     .syntax = "function numkeys [key ...] [arg ...]",
     .summary = "Runs a function that has the `no-writes` flag."},
    {.name = "script|load",
     .run = script_load,
     .arity = 3,
     .flags = kStale,
     .tips = {Tip::request_all_nodes, Tip::response_all_succeeded},
     .syntax = "script",
     .summary = "Compiles a script, keeps it on this node, and gives its SHA-1."},
    {.name = "script|exists",
     .run = script_exists,
     .arity = -3,
     .tips = {Tip::request_all_shards, Tip::response_agg_logical_and},
     .syntax = "sha1 [sha1 ...]",
     .summary = "Says which of the scripts this node has."},
    {.name = "script|flush",
     .run = script_flush,
     .arity = -2,
     .tips = {Tip::request_all_nodes, Tip::response_all_succeeded},
     .syntax = "[ASYNC|SYNC]",
     .summary = "Forgets all scripts."},
    {.name = "script|kill",
     .run = script_kill,
     .arity = 2,
     .flags = kAllowBusy,
     .tips = {Tip::request_all_shards, Tip::response_one_succeeded},
     .summary = "Stops a script that has run too long, unless it has written."},
    {.name = "script|debug",
     .run = script_debug,
     .arity = 3,
     .syntax = "NO",
     .summary = "Leaves the debugger off.",
     .differs = "There is no debugger, so YES and SYNC are errors."},
};

}  // namespace

void kill_running(Call& call, RoutineKind kind) {
  ScriptRun* running = scripts_of(call).running();
  if (running == nullptr) return call.reply().error("NOTBUSY No scripts in execution right now.");
  if (running->wrote()) {
    return call.reply().error(
        "UNKILLABLE The script has written, so stopping it would leave its work half done. Wait "
        "for it, or use SHUTDOWN NOSAVE.");
  }
  if (running->routine().kind != kind) return call.reply().error(scripts_of(call).busy_error());
  running->stop("ERR Script killed by user with SCRIPT KILL...");
  call.reply().ok();
}

bool accepts_flush(Call& call) {
  if (call.argc() == 2) return true;
  if (call.argc() == 3 && (call.arg_is(2, "sync") || call.arg_is(2, "async"))) return true;
  call.reply().error(
      fmt::format("ERR {} FLUSH only supports SYNC|ASYNC option", upper_case(call.arg(0))));
  return false;
}

void add_scripting_commands(CommandTable& table) {
  table.add("scripting", kCommands, kNoScript);
  add_function_commands(table);
}

}  // namespace mayfly
