// The tables of functions that the sandbox offers.
#pragma once

#include "commands/scripting/lua/sandbox.h"

namespace mayfly::lua {

void push_server_api(lua_State* lua, Globals globals);
void push_cjson(lua_State* lua);
void push_cmsgpack(lua_State* lua);
void push_struct(lua_State* lua);

// Replaces the functions that take patterns in the `string` table, which must be on top of the
// stack.
void replace_pattern_functions(lua_State* lua);

// Opens Lua's base, coroutine, table, string and math libraries and `bit` as globals, less all that
// reaches outside the state, can crash it, or would last from one script to the next.
void open_standard_libraries(lua_State* lua);

}  // namespace mayfly::lua
