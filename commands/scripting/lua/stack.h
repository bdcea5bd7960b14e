// Lua's C interface, with byte strings as views.
//
// This is Lua's C++ build, whose errors are exceptions: destructors run when one is raised. Nearly
// any call can raise one, so all use of a state belongs inside Interpreter::protect.
#pragma once

#include <lua.hpp>
#include <string_view>

namespace mayfly::lua {

inline void push(lua_State* lua, std::string_view bytes) {
  lua_pushlstring(lua, bytes.data(), bytes.size());
}

// The value must be a string or a number. A number becomes a string in its place on the stack.
inline std::string_view string_at(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* bytes = lua_tolstring(lua, index, &size);
  return {bytes, size};
}

// The same, but any other type of argument is an error.
inline std::string_view string_arg(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* bytes = luaL_checklstring(lua, index, &size);
  return {bytes, size};
}

// Pushes {name = value}, in place of the value that is on top.
inline void wrap_in_table(lua_State* lua, const char* name) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, name);
}

// Pushes a field if it has that type, and says whether it did. No metamethod runs.
inline bool push_field(lua_State* lua, int table, const char* name, int type) {
  lua_pushstring(lua, name);
  lua_rawget(lua, table < 0 ? table - 1 : table);
  if (lua_type(lua, -1) == type) return true;
  lua_pop(lua, 1);
  return false;
}

// `text` is an error reply, and starts with its code.
inline void push_error(lua_State* lua, std::string_view text) {
  push(lua, text);
  wrap_in_table(lua, "err");
}

inline int raise(lua_State* lua, std::string_view text) {
  push_error(lua, text);
  return lua_error(lua);
}

// Puts `guard` in the place of a function of the table on top. It ends with `call_guarded`.
inline void guard_field(lua_State* lua, const char* name, lua_CFunction guard) {
  lua_getfield(lua, -1, name);
  lua_pushcclosure(lua, guard, 1);
  lua_setfield(lua, -2, name);
}

// Runs the original in the guard's own frame, so its errors name the script's line. It must be a
// C function with no upvalues.
inline int call_guarded(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

}  // namespace mayfly::lua
