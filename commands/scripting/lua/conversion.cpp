#include "commands/scripting/lua/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "commands/scripting/lua/stack.h"
#include "common/numbers.h"

namespace mayfly::lua {
namespace {

constexpr int kDeepestReply = 1000;

class Writer {
 public:
  Writer(lua_State* lua, Reply& reply, Protocol protocol)
      : lua_{lua}, reply_{reply}, protocol_{protocol} {}

  // Writes the value on top, and pops it.
  void value(int depth) {
    const int index = lua_gettop(lua_);
    const int type = lua_type(lua_, index);
    if (type == LUA_TSTRING) {
      reply_.bulk(string_at(lua_, index));
    } else if (type == LUA_TNUMBER) {
      const double number = lua_tonumber(lua_, index);
      reply_.integer(std::abs(number) < 0x1p63 ? static_cast<std::int64_t>(number) : INT64_MIN);
    } else if (type == LUA_TBOOLEAN) {
      boolean(lua_toboolean(lua_, index) != 0);
    } else if (type == LUA_TTABLE) {
      table(index, depth + 1);
    } else {
      reply_.null();
    }
    lua_settop(lua_, index - 1);
    if (reply_.overflowed()) raise(lua_, "ERR the script's reply is larger than lua-memory-limit");
  }

 private:
  void boolean(bool truth) {
    if (protocol_ == Protocol::resp3) return reply_.boolean(truth);
    truth ? reply_.integer(1) : reply_.null();
  }

  void table(int index, int depth) {
    if (depth > kDeepestReply || lua_checkstack(lua_, 8) == 0) {
      raise(lua_, "ERR reached lua stack limit");
    }
    const auto has = [&](const char* name, int type) {
      return push_field(lua_, index, name, type);
    };
    if (has("err", LUA_TSTRING)) return reply_.error(string_at(lua_, -1));
    if (has("ok", LUA_TSTRING)) return reply_.status(string_at(lua_, -1));
    if (has("double", LUA_TNUMBER)) return reply_.real(lua_tonumber(lua_, -1));
    if (has("big_number", LUA_TSTRING)) return big_number(std::string{string_at(lua_, -1)});
    if (has("verbatim_string", LUA_TTABLE) && push_field(lua_, -1, "format", LUA_TSTRING) &&
        push_field(lua_, -2, "string", LUA_TSTRING)) {
      return verbatim(string_at(lua_, -2), string_at(lua_, -1));
    }
    if (has("map", LUA_TTABLE)) return map(depth);
    if (has("set", LUA_TTABLE)) return set(depth);
    array(index, depth);
  }

  void big_number(std::string digits) {
    std::ranges::replace_if(digits, [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
    if (reply_.protocol() == Protocol::resp2) return reply_.bulk(digits);
    reply_.raw(fmt::format("({}\r\n", digits));
  }

  void verbatim(std::string_view format, std::string_view text) {
    if (reply_.protocol() == Protocol::resp2) return reply_.bulk(text);
    std::string kind{format};
    kind.resize(3, ' ');
    reply_.raw(fmt::format("={}\r\n{}:{}\r\n", text.size() + 4, kind, text));
  }

  // It ends at the first nil.
  void array(int index, int depth) {
    int size = 0;
    for (; lua_rawgeti(lua_, index, size + 1), !lua_isnil(lua_, -1); lua_pop(lua_, 1)) ++size;
    reply_.array(static_cast<std::size_t>(size));
    for (int i = 1; i <= size; ++i) {
      lua_rawgeti(lua_, index, i);
      value(depth);
    }
  }

  void map(int depth) {
    reply_.map(count_keys());
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0;) {
      lua_pushvalue(lua_, -2);
      value(depth);
      value(depth);
    }
  }

  void set(int depth) {
    reply_.set(count_keys());
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) {
      lua_pushvalue(lua_, -2);
      value(depth);
    }
  }

  std::size_t count_keys() {
    std::size_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) ++count;
    return count;
  }

  lua_State* lua_;
  Reply& reply_;
  Protocol protocol_;
};

}  // namespace

void push_reply(lua_State* lua, const ReplyValue& value, Protocol protocol) {
  using Kind = ReplyValue::Kind;
  luaL_checkstack(lua, 4, "the reply is nested too deeply");
  const auto& items = value.items;
  switch (value.kind) {
    case Kind::null:
      return protocol == Protocol::resp3 ? lua_pushnil(lua) : lua_pushboolean(lua, 0);
    case Kind::integer:
      return lua_pushinteger(lua, value.integer);
    case Kind::boolean:
      return lua_pushboolean(lua, static_cast<int>(value.integer));
    case Kind::bulk:
      return push(lua, value.text);
    case Kind::error:
      return push_error(lua, value.text);
    case Kind::status:
    case Kind::big_number:
      push(lua, value.text);
      return wrap_in_table(lua, value.kind == Kind::status ? "ok" : "big_number");
    case Kind::real:
      lua_pushnumber(lua, parse_double(value.text).value_or(NAN));
      return wrap_in_table(lua, "double");
    case Kind::verbatim:
      push(lua, value.text);
      wrap_in_table(lua, "string");
      push(lua, "txt");
      lua_setfield(lua, -2, "format");
      return wrap_in_table(lua, "verbatim_string");
    case Kind::array:
    case Kind::push:
      lua_createtable(lua, static_cast<int>(items.size()), 0);
      for (int index = 0; const auto& item : items) {
        push_reply(lua, item, protocol);
        lua_rawseti(lua, -2, ++index);
      }
      return;
    case Kind::set:
    case Kind::map:
      const bool is_set = value.kind == Kind::set;
      lua_newtable(lua);
      for (auto item = items.begin(); item != items.end();) {
        push_reply(lua, *item++, protocol);
        is_set ? lua_pushboolean(lua, 1) : push_reply(lua, *item++, protocol);
        lua_rawset(lua, -3);
      }
      return wrap_in_table(lua, is_set ? "set" : "map");
  }
}

void write_reply(lua_State* lua, Reply& reply, Protocol protocol) {
  Writer{lua, reply, protocol}.value(0);
}

}  // namespace mayfly::lua
