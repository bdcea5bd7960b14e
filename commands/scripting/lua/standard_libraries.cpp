#include <algorithm>
#include <cstdint>
#include <string>

#include "commands/scripting/lua/interpreter.h"
#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/stack.h"
#include "common/copy_bytes.h"

extern "C" {
#include <lua-bitop.h>
}

namespace mayfly::lua {
namespace {

int load_string(lua_State* lua) {
  const auto source = string_arg(lua, 1);
  if (load_source(lua, source, luaL_optstring(lua, 2, source.data()))) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

// Gathers the pieces first, so that no Lua code runs in the middle of parsing.
int load_pieces(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  lua_pushstring(lua, luaL_optstring(lua, 2, "=(load)"));
  lua_insert(lua, 2);
  luaL_Buffer source;
  luaL_buffinit(lua, &source);
  for (;;) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (lua_isstring(lua, -1) == 0 || string_at(lua, -1).empty()) break;
    luaL_addvalue(&source);
  }
  lua_pop(lua, 1);
  luaL_pushresult(&source);
  lua_replace(lua, 1);
  return load_string(lua);
}

// As in Redis, a failed command is caught as its text, not as a table.
int guard_pcall(lua_State* lua) {
  const int results = call_guarded(lua);
  if (lua_toboolean(lua, 1) == 0 && lua_istable(lua, 2) && push_field(lua, 2, "err", LUA_TSTRING)) {
    lua_replace(lua, 2);
  }
  return results;
}

// The handler of an error raised by a hook runs with hooks off, and so could never be stopped.
int guard_xpcall(lua_State* lua) {
  constexpr lua_CFunction kHandleUnlessStopping = [](lua_State* thread) {
    if (Interpreter::of(thread).stopping()) return 1;
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_insert(thread, 1);
    lua_call(thread, 1, 1);
    return 1;
  };
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, kHandleUnlessStopping, 1);
  return call_guarded(lua);
}

// Each coroutine counts its own instructions, so many short ones would never reach a poll.
int guard_new_coroutine(lua_State* lua) {
  Interpreter::poll(lua);
  return call_guarded(lua);
}

// The collector cannot be stopped or tuned.
int guard_collectgarbage(lua_State* lua) {
  const std::string_view option = luaL_optstring(lua, 1, "collect");
  if (option != "stop" && !option.starts_with("set")) return call_guarded(lua);
  lua_pushinteger(lua, 0);
  return 1;
}

// Lua 5.1 overflows in counting the results (CVE-2025-46817).
int guard_unpack(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const std::int64_t first = luaL_optint(lua, 2, 1);
  const std::int64_t last = luaL_optint(lua, 3, static_cast<int>(lua_objlen(lua, 1)));
  if (last - first >= LUAI_MAXCSTACK) return luaL_error(lua, "too many results to unpack");
  return call_guarded(lua);
}

// The original copies byte by byte, and spends seconds on repeating nothing.
int repeat(lua_State* lua) {
  const auto piece = string_arg(lua, 1);
  const auto count = static_cast<std::size_t>(std::max(luaL_checkint(lua, 2), 0));
  const std::size_t size = piece.size() * count;
  auto* bytes = static_cast<char*>(lua_newuserdata(lua, size));
  for (std::size_t at = 0; at < size; at += piece.size()) copy_bytes(piece, bytes + at);
  push(lua, {bytes, size});
  return 1;
}

// The C library's generator is global state, which a simulation cannot seed for each node.
int random_number(lua_State* lua) {
  Random& random = Interpreter::of(lua).random();
  const int count = lua_gettop(lua);
  if (count > 2) return luaL_error(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, random.fraction());
    return 1;
  }
  const std::int64_t least = count == 2 ? luaL_checkint(lua, 1) : 1;
  const std::int64_t most = luaL_checkint(lua, count);
  luaL_argcheck(lua, least <= most, count, "interval is empty");
  const auto above = random.below(static_cast<std::uint64_t>(most - least + 1));
  lua_pushinteger(lua, least + static_cast<std::int64_t>(above));
  return 1;
}

int seed_random(lua_State* lua) {
  Interpreter::of(lua).random() = Random{static_cast<std::uint64_t>(luaL_checkinteger(lua, 1))};
  return 0;
}

// A width of -2^31 makes it write outside its buffer (CVE-2024-31449).
int guard_tohex(lua_State* lua) {
  if (lua_isnumber(lua, 2) != 0) {
    const double width = lua_tonumber(lua, 2);
    lua_pushnumber(lua, width < -8 ? -8 : width <= 8 ? width : 8);
    lua_replace(lua, 2);
  }
  return call_guarded(lua);
}

int seconds_on_clock(lua_State* lua) {
  const auto elapsed = Interpreter::of(lua).clock().steady().time_since_epoch();
  lua_pushnumber(lua, std::chrono::duration<double>{elapsed}.count());
  return 1;
}

// Leaves the library's table on top.
void open(lua_State* lua, lua_CFunction opener) {
  lua_pushcfunction(lua, opener);
  lua_call(lua, 0, 1);
}

void replace_field(lua_State* lua, const char* name, lua_CFunction function) {
  lua_pushcfunction(lua, function);
  lua_setfield(lua, -2, name);
}

}  // namespace

void open_standard_libraries(lua_State* lua) {
  open(lua, luaopen_base);
  for (const char* name : {"dofile", "loadfile", "print", "getfenv", "setfenv", "newproxy"}) {
    lua_pushnil(lua);
    lua_setglobal(lua, name);
  }
  replace_field(lua, "load", load_pieces);
  replace_field(lua, "loadstring", load_string);
  guard_field(lua, "pcall", guard_pcall);
  guard_field(lua, "xpcall", guard_xpcall);
  guard_field(lua, "collectgarbage", guard_collectgarbage);
  guard_field(lua, "unpack", guard_unpack);

  lua_getglobal(lua, "coroutine");
  for (const char* name : {"create", "wrap"}) guard_field(lua, name, guard_new_coroutine);

  open(lua, luaopen_table);

  open(lua, luaopen_string);
  replace_pattern_functions(lua);
  replace_field(lua, "rep", repeat);

  open(lua, luaopen_math);
  replace_field(lua, "random", random_number);
  replace_field(lua, "randomseed", seed_random);

  open(lua, luaopen_bit);
  guard_field(lua, "tohex", guard_tohex);

  lua_newtable(lua);
  replace_field(lua, "clock", seconds_on_clock);
  lua_setglobal(lua, "os");
  lua_settop(lua, 0);
}

}  // namespace mayfly::lua
