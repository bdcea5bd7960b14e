// The system's cjson. It builds its output outside Lua's heap and exits the process if that fails,
// and a small table that holds another many times over can make any amount. So it is measured
// first.

#include <algorithm>

#include "commands/scripting/lua/interpreter.h"
#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/stack.h"

extern "C" {
#include <lua-cjson.h>
}

namespace mayfly::lua {
namespace {

constexpr int kDeepest = 1000;
// Escapes can make six times as much, and cjson counts in 32 bits.
constexpr std::size_t kLargest = std::size_t{256} << 20;
constexpr double kBytesPerValue = 5;

constexpr int kEncode = lua_upvalueindex(1);
constexpr int kSparseArraySettings = lua_upvalueindex(2);

// Whether cjson would write a table as an array, with a null for each missing index.
bool fills_gaps(lua_State* lua, double items, double last_index) {
  lua_pushvalue(lua, kSparseArraySettings);
  lua_call(lua, 0, 3);
  const double ratio = lua_tonumber(lua, -2);
  const double safe = lua_tonumber(lua, -1);
  lua_pop(lua, 3);
  return ratio == 0 || last_index <= std::max(items * ratio, safe);
}

// Takes roughly the size of the value on top from `room`.
void measure(lua_State* lua, int depth, double& room) {
  room -= kBytesPerValue;
  if (lua_type(lua, -1) == LUA_TSTRING) room -= static_cast<double>(lua_objlen(lua, -1));
  if (lua_istable(lua, -1)) {
    if (depth > kDeepest) luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    luaL_checkstack(lua, 4, "too deep");
    double items = 0;
    double last_index = 0;
    for (lua_pushnil(lua); lua_next(lua, -2) != 0; ++items) {
      measure(lua, depth + 1, room);
      lua_pop(lua, 1);
      if (lua_type(lua, -1) == LUA_TSTRING) measure(lua, depth, room);
      if (lua_type(lua, -1) == LUA_TNUMBER)
        last_index = std::max(last_index, lua_tonumber(lua, -1));
    }
    if (last_index > items && fills_gaps(lua, items, last_index)) {
      room -= (last_index - items) * kBytesPerValue;
    }
  }
  if (room < 0) luaL_error(lua, "Cannot serialise, the JSON would pass lua-memory-limit");
}

int encode(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  auto room =
      static_cast<double>(std::min(kLargest, Interpreter::of(lua).supervisor().memory_limit()));
  measure(lua, 1, room);
  lua_pushvalue(lua, kEncode);
  lua_insert(lua, 1);
  if (lua_pcall(lua, 1, 1, 0) == 0) return 1;
  return luaL_error(lua, "%s", lua_tostring(lua, -1));  // Adds the script's line.
}

int new_module(lua_State* lua) {
  push_cjson(lua);
  return 1;
}

}  // namespace

void push_cjson(lua_State* lua) {
  lua_pushcfunction(lua, luaopen_cjson);
  lua_call(lua, 0, 1);
  lua_getfield(lua, -1, "encode_keep_buffer");
  lua_pushboolean(lua, 0);
  lua_call(lua, 1, 0);

  lua_getfield(lua, -1, "encode");
  lua_getfield(lua, -2, "encode_sparse_array");
  lua_pushcclosure(lua, encode, 2);
  lua_setfield(lua, -2, "encode");
  lua_pushcfunction(lua, new_module);
  lua_setfield(lua, -2, "new");
}

}  // namespace mayfly::lua
