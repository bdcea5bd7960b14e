// The globals that Lua code sees. It can change none of them.
#pragma once

#include <cstdint>

struct lua_State;

namespace mayfly::lua {

enum class Globals : std::uint8_t {
  script,   // The libraries, and `redis` with its commands.
  library,  // For the top level of a function library: only a `redis` that registers functions.
};

// Sets up a new state.
void open_sandbox(lua_State* lua);

void use_globals(lua_State* lua, Globals globals);

// Sets one of Globals::script to the value on top, which is popped.
void set_script_global(lua_State* lua, const char* name);

}  // namespace mayfly::lua
