// Replies as Lua values, and Lua values as replies.
#pragma once

#include "common/resp/reply.h"
#include "common/resp/reply_parser.h"

struct lua_State;

namespace mayfly::lua {

// `protocol` is the one that the script asked its commands to reply in.
void push_reply(lua_State* lua, const ReplyValue& value, Protocol protocol);

// Writes the value on top, and pops it. One that is too deep, or too large for the reply's limit,
// raises an error and leaves the reply unfinished.
void write_reply(lua_State* lua, Reply& reply, Protocol protocol);

}  // namespace mayfly::lua
