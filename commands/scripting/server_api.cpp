// The `redis` object, which is also called `server`.

#include <algorithm>
#include <string>
#include <vector>

#include "commands/scripting/library.h"
#include "commands/scripting/lua/conversion.h"
#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/stack.h"
#include "commands/scripting/script_run.h"
#include "common/log.h"
#include "common/numbers.h"
#include "common/version.h"

namespace mayfly::lua {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::size_t kLongestLogLine = 1024;

// A library can keep either `redis` object for a time when it does not apply.
template <typename Wanted>
Wanted& supervisor_as(lua_State* lua, std::string_view otherwise) {
  auto* wanted = dynamic_cast<Wanted*>(&Interpreter::of(lua).supervisor());
  if (wanted == nullptr) raise(lua, otherwise);
  return *wanted;
}

ScriptRun& run_of(lua_State* lua) {
  return supervisor_as<ScriptRun>(lua,
                                  "ERR Commands can only be called inside a script invocation");
}

// All the arguments, which stay on the stack. Lua's own text for a number would lose digits.
Result<Words> command_words(lua_State* lua) {
  if (lua_gettop(lua) == 0) {
    return Error{"ERR Please specify at least one argument for this redis lib call"};
  }
  Words words;
  words.reserve(static_cast<std::size_t>(lua_gettop(lua)));
  for (int i = 1; i <= lua_gettop(lua); ++i) {
    if (lua_type(lua, i) == LUA_TNUMBER) {
      push(lua, NumberText{lua_tonumber(lua, i) + 0.0});  // The sum turns -0 into 0.
      lua_replace(lua, i);
    }
    if (lua_type(lua, i) != LUA_TSTRING) {
      return Error{"ERR Lua redis lib command arguments must be strings or integers"};
    }
    words.push_back(string_at(lua, i));
  }
  return words;
}

// Pushes the reply, and says whether it is free of error.
bool push_command_reply(lua_State* lua) {
  ScriptRun& run = run_of(lua);
  Interpreter::poll(lua);
  const auto words = command_words(lua);
  if (!words) {
    push_error(lua, words.error().message);
    return false;
  }
  const ReplyValue reply = run.call_command(*words);
  push_reply(lua, reply, run.protocol());
  return !reply.is_error();
}

int call(lua_State* lua) { return push_command_reply(lua) ? 1 : lua_error(lua); }

int pcall(lua_State* lua) {
  push_command_reply(lua);
  return 1;
}

int acl_check_cmd(lua_State* lua) {
  const auto words = command_words(lua);
  if (!words) return raise(lua, words.error().message);
  const auto permitted = run_of(lua).permits(*words);
  if (!permitted) return raise(lua, permitted.error().message);
  lua_pushboolean(lua, *permitted ? 1 : 0);
  return 1;
}

int setresp(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) return raise(lua, "ERR RESP version must be 2 or 3.");
  run_of(lua).set_protocol(static_cast<Protocol>(version));
  return 0;
}

// Pushes the error, if there is not exactly one argument or it is no string.
bool has_one_string(lua_State* lua) {
  if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
  push_error(lua, "ERR wrong number or type of arguments");
  return false;
}

int status_reply(lua_State* lua) {
  if (has_one_string(lua)) wrap_in_table(lua, "ok");
  return 1;
}

// The first of several words is the error's code.
int error_reply(lua_State* lua) {
  if (!has_one_string(lua)) return 1;
  auto text = string_at(lua, 1);
  if (text.starts_with('-')) text.remove_prefix(1);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  push_error(lua, (text.find(' ') == text.npos ? "ERR " : "") + std::string{text});
  return 1;
}

int sha1hex(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR wrong number of arguments");
  push(lua, sha1_hex(string_at(lua, 1)));
  return 1;
}

int write_log(lua_State* lua) {
  if (lua_gettop(lua) < 2) return raise(lua, "ERR redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0) {
    return raise(lua, "ERR First argument must be a number (log level).");
  }
  const lua_Integer level = lua_tointeger(lua, 1);
  if (level < 0 || level > static_cast<int>(log::Level::warning)) {
    return raise(lua, "ERR Invalid log level.");
  }
  std::string line;
  for (int i = 2; i <= lua_gettop(lua); ++i) {
    line += ' ';
    line += string_at(lua, i).substr(0, kLongestLogLine);
  }
  line = printable(line, kLongestLogLine);
  log::write(static_cast<log::Level>(level), "A script says:{}", fmt::make_format_args(line));
  return 0;
}

// Every effect is replicated whatever is asked: a replica must equal its primary.
int set_repl(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.set_repl() requires one argument.");
  if ((lua_tointeger(lua, 1) & ~3) == 0) return 0;
  return raise(lua,
               "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

int replicate_commands(lua_State* lua) {
  lua_pushboolean(lua, 1);
  return 1;
}

// For the calls of Redis's debugger, which do nothing outside it.
int ignore(lua_State* lua) {
  lua_pushboolean(lua, 0);
  return 1;
}

// Reads the flags from the table on top of the stack.
RoutineFlags function_flags(lua_State* lua) {
  RoutineFlags flags = 0;
  for (int i = 1; lua_rawgeti(lua, -1, i), !lua_isnil(lua, -1); lua_pop(lua, 1), ++i) {
    const auto flag = routine_flag_named(string_at(lua, -1));
    if (!flag) raise(lua, "ERR unknown flag given");
    flags |= *flag;
  }
  lua_pop(lua, 1);
  return flags;
}

Routine function_from_table(lua_State* lua) {
  std::optional<std::string> name;
  std::optional<std::string> description;
  std::optional<Closure> callback;
  RoutineFlags flags = 0;
  const auto expect = [lua](bool holds, std::string_view problem) {
    if (!holds) raise(lua, "ERR " + std::string{problem});
  };
  expect(lua_istable(lua, 1),
         "calling redis.register_function with a single argument is only applicable to Lua table "
         "(representing named arguments).");
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_settop(lua, 2)) {
    expect(lua_type(lua, -2) == LUA_TSTRING,
           "named argument key given to redis.register_function is not a string");
    const auto key = lower_case(string_at(lua, -2));
    if (key == "function_name") {
      expect(lua_isstring(lua, -1) != 0,
             "function_name argument given to redis.register_function must be a string");
      name = string_at(lua, -1);
    } else if (key == "description") {
      expect(lua_isstring(lua, -1) != 0,
             "description argument given to redis.register_function must be a string");
      description = string_at(lua, -1);
    } else if (key == "callback") {
      expect(lua_isfunction(lua, -1),
             "callback argument given to redis.register_function must be a function");
      callback.emplace(lua);
    } else {
      expect(key == "flags", "unknown argument given to redis.register_function");
      expect(
          lua_istable(lua, -1),
          "flags argument to redis.register_function must be a table representing function flags");
      flags = function_flags(lua);
    }
  }
  expect(name.has_value(), "redis.register_function must get a function name argument");
  expect(callback.has_value(), "redis.register_function must get a callback argument");
  return {RoutineKind::function, *name, std::move(*callback), flags, description};
}

Routine function_from_arguments(lua_State* lua) {
  if (lua_gettop(lua) == 1) return function_from_table(lua);
  if (lua_gettop(lua) != 2) raise(lua, "ERR wrong number of arguments to redis.register_function");
  if (lua_isstring(lua, 1) == 0) {
    raise(lua, "ERR first argument to redis.register_function must be a string");
  }
  if (!lua_isfunction(lua, 2)) {
    raise(lua, "ERR second argument to redis.register_function must be a function");
  }
  return {RoutineKind::function, std::string{string_at(lua, 1)}, Closure{lua}, 0};
}

int register_function(lua_State* lua) {
  auto& load = supervisor_as<LibraryLoad>(
      lua, "ERR redis.register_function can only be called on FUNCTION LOAD command");
  const Status added = load.add(function_from_arguments(lua));
  return added ? 0 : raise(lua, added.error().message);
}

constexpr luaL_Reg kForLibraries[] = {
    {"register_function", register_function}, {"log", write_log}, {}};

constexpr luaL_Reg kForScripts[] = {{"call", call},
                                    {"pcall", pcall},
                                    {"acl_check_cmd", acl_check_cmd},
                                    {"setresp", setresp},
                                    {"status_reply", status_reply},
                                    {"error_reply", error_reply},
                                    {"sha1hex", sha1hex},
                                    {"log", write_log},
                                    {"set_repl", set_repl},
                                    {"replicate_commands", replicate_commands},
                                    {"breakpoint", ignore},
                                    {"debug", ignore},
                                    {}};

constexpr std::pair<const char*, int> kNumbers[] = {
    {"LOG_DEBUG", 0},  {"LOG_VERBOSE", 1},
    {"LOG_NOTICE", 2}, {"LOG_WARNING", 3},
    {"REPL_NONE", 0},  {"REPL_AOF", 1},
    {"REPL_SLAVE", 2}, {"REPL_REPLICA", 2},
    {"REPL_ALL", 3},   {"REDIS_VERSION_NUM", 0x070400}};
static_assert(kRedisVersion == "7.4.0", "REDIS_VERSION_NUM must say the same.");

}  // namespace

void push_server_api(lua_State* lua, Globals globals) {
  lua_newtable(lua);
  luaL_register(lua, nullptr, globals == Globals::script ? kForScripts : kForLibraries);
  for (const auto& [name, number] : kNumbers) {
    lua_pushinteger(lua, number);
    lua_setfield(lua, -2, name);
  }
  const std::pair<const char*, std::string_view> texts[] = {{"REDIS_VERSION", kRedisVersion},
                                                            {"SERVER_NAME", "mayfly"},
                                                            {"MAYFLY_VERSION", mayfly_version()}};
  for (const auto& [name, text] : texts) {
    push(lua, text);
    lua_setfield(lua, -2, name);
  }
}

}  // namespace mayfly::lua
