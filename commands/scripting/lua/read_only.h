// Tables that scripts share, and so must not change. Lua 5.1 has no such thing: scripts get an
// empty stand-in that reads from the real table, and the functions that bypass metatables know of
// it.
#pragma once

struct lua_State;

namespace mayfly::lua {

// Replaces the table on top with its stand-in.
void make_read_only(lua_State* lua);

// Makes the stand-in at `index` read from the table on top instead, which is popped.
void redirect(lua_State* lua, int index);

// Teaches the base and table libraries about stand-ins. The globals must still be the real ones.
void guard_raw_access(lua_State* lua);

}  // namespace mayfly::lua
