#include "commands/scripting/lua/sandbox.h"

#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/read_only.h"
#include "commands/scripting/lua/stack.h"

namespace mayfly::lua {
namespace {

const char* registry_key(Globals globals) {
  return globals == Globals::script ? "script globals" : "library globals";
}

int refuse_unknown_global(lua_State* lua) {
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                    luaL_checkstring(lua, 2));
}

// Completes the table on top, and pops it.
void store_globals(lua_State* lua, Globals globals) {
  push_server_api(lua, globals);
  make_read_only(lua);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "redis");
  lua_setfield(lua, -2, "server");
  lua_pushcfunction(lua, refuse_unknown_global);
  wrap_in_table(lua, "__index");
  lua_setmetatable(lua, -2);
  lua_setfield(lua, LUA_REGISTRYINDEX, registry_key(globals));
}

void protect_string_metatable(lua_State* lua) {
  push(lua, "");
  lua_getmetatable(lua, -1);
  lua_getglobal(lua, "string");
  wrap_in_table(lua, "__index");
  make_read_only(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 2);
}

}  // namespace

void open_sandbox(lua_State* lua) {
  open_standard_libraries(lua);
  guard_raw_access(lua);
  push_cjson(lua);
  lua_setglobal(lua, "cjson");
  push_cmsgpack(lua);
  lua_setglobal(lua, "cmsgpack");
  push_struct(lua);
  lua_setglobal(lua, "struct");

  for (lua_pushnil(lua); lua_next(lua, LUA_GLOBALSINDEX) != 0;) {
    if (lua_istable(lua, -1)) make_read_only(lua);
    lua_pushvalue(lua, -2);
    lua_insert(lua, -2);
    lua_rawset(lua, LUA_GLOBALSINDEX);
  }
  protect_string_metatable(lua);

  lua_newtable(lua);
  store_globals(lua, Globals::library);
  lua_pushvalue(lua, LUA_GLOBALSINDEX);
  store_globals(lua, Globals::script);
  lua_getglobal(lua, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);
}

void use_globals(lua_State* lua, Globals globals) {
  lua_getfield(lua, LUA_REGISTRYINDEX, registry_key(globals));
  redirect(lua, LUA_GLOBALSINDEX);
}

void set_script_global(lua_State* lua, const char* name) {
  lua_getfield(lua, LUA_REGISTRYINDEX, registry_key(Globals::script));
  lua_insert(lua, -2);
  lua_setfield(lua, -2, name);
  lua_pop(lua, 1);
}

}  // namespace mayfly::lua
