// FUNCTION: the commands that manage libraries.

#include <fmt/core.h>

#include <bit>

#include "commands/command_table.h"
#include "commands/scripting/command_parts.h"
#include "commands/scripting/functions.h"
#include "commands/scripting/script_run.h"
#include "commands/scripting/scripts.h"
#include "common/glob.h"
#include "persistence/rdb/payload.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

// Logs the command if it changed the libraries, and otherwise replies with the error.
bool log_or_refuse(Call& call, const Status& changed) {
  changed ? call.log(call.args()) : call.reply().error(changed.error().message);
  return static_cast<bool>(changed);
}

bool add_libraries(Call& call, std::span<const std::string> sources, Functions::Existing existing) {
  const auto origin = call.replayed() ? LibraryLoad::Origin::accepted : LibraryLoad::Origin::client;
  return log_or_refuse(call, scripts_of(call).functions().add(sources, existing, origin));
}

void function_load(Call& call) {
  auto existing = Functions::Existing::keep;
  for (const auto option : call.args().subspan(2, call.argc() - 3)) {
    if (!equals_ignoring_case(option, "replace")) {
      return call.reply().error(fmt::format("ERR Unknown option given: {}", option));
    }
    existing = Functions::Existing::replace_namesakes;
  }
  const std::string source{call.args().back()};
  if (add_libraries(call, {&source, 1}, existing)) call.reply().bulk(*library_name(source));
}

void function_delete(Call& call) {
  if (log_or_refuse(call, scripts_of(call).functions().remove(call.arg(2)))) call.reply().ok();
}

void function_flush(Call& call) {
  if (!accepts_flush(call)) return;
  scripts_of(call).flush_functions();
  call.log(call.args());
  call.reply().ok();
}

void function_dump(Call& call) {
  call.reply().bulk(libraries_payload(call.services().keyspace.libraries().sources()));
}

void function_restore(Call& call) {
  if (call.argc() > 4) return call.reply_wrong_arity();
  const auto policy = call.argc() == 4 ? lower_case(call.arg(3)) : "append";
  if (policy != "append" && policy != "replace" && policy != "flush") {
    return call.reply().error(
        "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
  }
  const auto existing = policy == "append"    ? Functions::Existing::keep
                        : policy == "replace" ? Functions::Existing::replace_namesakes
                                              : Functions::Existing::drop;
  const auto sources = read_libraries_payload(call.arg(2));
  if (!sources) return call.reply().error("ERR " + sources.error().message);
  if (add_libraries(call, *sources, existing)) call.reply().ok();
}

void describe(const Routine& function, Reply& reply) {
  reply.map(3);
  for (const std::string_view word : {"name", function.name.c_str(), "description"}) {
    reply.bulk(word);
  }
  function.description ? reply.bulk(*function.description) : reply.null();
  reply.bulk("flags");
  reply.set(static_cast<std::size_t>(std::popcount(*function.flags)));
  for (const auto& [name, flag] : kRoutineFlags) {
    if ((*function.flags & flag) != 0) reply.status(name);
  }
}

void function_list(Call& call) {
  Reply& reply = call.reply();
  bool with_code = false;
  std::optional<std::string> pattern;
  for (std::size_t i = 2; i < call.argc(); ++i) {
    if (!with_code && call.arg_is(i, "withcode")) {
      with_code = true;
    } else if (!pattern && call.arg_is(i, "libraryname")) {
      if (++i == call.argc()) return reply.error("ERR library name argument was not given");
      pattern = lower_case(call.arg(i));
    } else {
      return reply.error(fmt::format("ERR Unknown argument {}", call.arg(i)));
    }
  }
  const std::size_t start = reply.position();
  std::size_t listed = 0;
  for (const auto& [name, library] : scripts_of(call).functions().libraries()) {
    if (pattern && !glob_matches(*pattern, lower_case(name))) continue;
    ++listed;
    reply.map(with_code ? 4 : 3);
    for (const std::string_view word :
         {"library_name", name.c_str(), "engine", "LUA", "functions"}) {
      reply.bulk(word);
    }
    reply.array(library->functions.size());
    for (const auto& [key, function] : library->functions) describe(function, reply);
    if (!with_code) continue;
    reply.bulk("library_code");
    reply.bulk(library->source);
  }
  reply.array_since(start, listed);
}

void function_stats(Call& call) {
  Reply& reply = call.reply();
  const ScriptRun* running = scripts_of(call).running();
  if (running != nullptr && running->routine().kind == RoutineKind::script) {
    return reply.error(scripts_of(call).busy_error());
  }
  reply.map(2);
  reply.bulk("running_script");
  if (running == nullptr) {
    reply.null();
  } else {
    reply.map(3);
    reply.bulk("name");
    reply.bulk(running->routine().name);
    reply.bulk("command");
    reply.bulks(running->request());
    reply.bulk("duration_ms");
    reply.integer(running->duration().count());
  }
  const auto figures = scripts_of(call).figures();
  reply.bulk("engines");
  reply.map(1);
  reply.bulk("LUA");
  reply.map(2);
  reply.bulk("libraries_count");
  reply.count(figures.libraries);
  reply.bulk("functions_count");
  reply.count(figures.functions);
}

void function_kill(Call& call) { kill_running(call, RoutineKind::function); }

constexpr Command kCommands[] = {
    {.name = "function|load",
     .run = function_load,
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .tips = {Tip::request_all_shards, Tip::response_all_succeeded},
     .syntax = "[REPLACE] function-code",
     .summary = "Adds a library, which is then stored and replicated like data."},
    {.name = "function|delete",
     .run = function_delete,
     .arity = 3,
     .flags = kWrite,
     .tips = {Tip::request_all_shards, Tip::response_all_succeeded},
     .syntax = "library-name",
     .summary = "Removes a library."},
    {.name = "function|flush",
     .run = function_flush,
     .arity = -2,
     .flags = kWrite,
     .tips = {Tip::request_all_shards, Tip::response_all_succeeded},
     .syntax = "[ASYNC|SYNC]",
     .summary = "Removes all libraries."},
    {.name = "function|list",
     .run = function_list,
     .arity = -2,
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "[LIBRARYNAME pattern] [WITHCODE]",
     .summary = "Describes the libraries and their functions."},
    {.name = "function|dump",
     .run = function_dump,
     .arity = 2,
     .summary = "Gives all libraries as one payload."},
    {.name = "function|restore",
     .run = function_restore,
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .tips = {Tip::request_all_shards, Tip::response_all_succeeded},
     .syntax = "payload [FLUSH|APPEND|REPLACE]",
     .summary = "Adds the libraries of a payload, all or none."},
    {.name = "function|kill",
     .run = function_kill,
     .arity = 2,
     .flags = kAllowBusy,
     .tips = {Tip::request_all_shards, Tip::response_one_succeeded},
     .summary = "Stops a function that has run too long, unless it has written."},
    {.name = "function|stats",
     .run = function_stats,
     .arity = 2,
     .flags = kAllowBusy,
     .tips = {Tip::nondeterministic_output, Tip::request_all_shards, Tip::response_special},
     .summary = "Describes the function that is running, and counts those that are loaded."},
};

}  // namespace

void add_function_commands(CommandTable& table) { table.add("scripting", kCommands, kNoScript); }

}  // namespace mayfly
