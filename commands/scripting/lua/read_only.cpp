#include "commands/scripting/lua/read_only.h"

#include "commands/scripting/lua/stack.h"

namespace mayfly::lua {
namespace {

constexpr const char* kReadOnlyError = "Attempt to modify a readonly table";

int refuse_change(lua_State* lua) { return luaL_error(lua, "%s", kReadOnlyError); }

// Pushes the real table if the value at `index` is a stand-in, and says whether it is. Scripts
// cannot get hold of `refuse_change`, so they cannot forge one.
bool push_real(lua_State* lua, int index) {
  if (luaL_getmetafield(lua, index, "__newindex") == 0) return false;
  const bool stands_in = lua_tocfunction(lua, -1) == refuse_change;
  lua_pop(lua, 1);
  return stands_in && luaL_getmetafield(lua, index, "__index") != 0;
}

int guard_change(lua_State* lua) {
  if (!push_real(lua, 1)) return call_guarded(lua);
  push(lua, kReadOnlyError);
  return lua_error(lua);
}

int guard_read(lua_State* lua) {
  if (push_real(lua, 1)) lua_replace(lua, 1);
  return call_guarded(lua);
}

// Its upvalue is the guarded `next`, whose own is the original, which is faster.
int pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (push_real(lua, 1)) {
    lua_pushvalue(lua, lua_upvalueindex(1));
  } else {
    lua_getupvalue(lua, lua_upvalueindex(1), 1);
  }
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

// What getmetatable gives for a stand-in: an empty stand-in.
constexpr const char* kPublicMetatable = "public metatable";

}  // namespace

void make_read_only(lua_State* lua) {
  wrap_in_table(lua, "__index");
  lua_pushcfunction(lua, refuse_change);
  lua_setfield(lua, -2, "__newindex");
  lua_getfield(lua, LUA_REGISTRYINDEX, kPublicMetatable);
  lua_setfield(lua, -2, "__metatable");
  lua_newtable(lua);
  lua_insert(lua, -2);
  lua_setmetatable(lua, -2);
}

void redirect(lua_State* lua, int index) {
  lua_getmetatable(lua, index);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 1);
}

void guard_raw_access(lua_State* lua) {
  lua_pushboolean(lua, 0);
  lua_setfield(lua, LUA_REGISTRYINDEX, kPublicMetatable);
  lua_newtable(lua);
  make_read_only(lua);
  lua_setfield(lua, LUA_REGISTRYINDEX, kPublicMetatable);

  lua_pushvalue(lua, LUA_GLOBALSINDEX);
  for (const char* name : {"rawset", "setmetatable"}) guard_field(lua, name, guard_change);
  for (const char* name : {"rawget", "next"}) guard_field(lua, name, guard_read);
  lua_getglobal(lua, "next");
  lua_pushcclosure(lua, pairs, 1);
  lua_setglobal(lua, "pairs");
  lua_getglobal(lua, "table");
  guard_field(lua, "insert", guard_change);
  lua_pop(lua, 2);
}

}  // namespace mayfly::lua
