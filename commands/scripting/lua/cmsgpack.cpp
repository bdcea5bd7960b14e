// MessagePack, with the functions and the choices of encoding that Redis's scripts rely on.

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "commands/scripting/lua/interpreter.h"
#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/stack.h"

namespace mayfly::lua {
namespace {

// Where a type comes in several widths, the code of its narrowest. Each next one is twice as wide.
enum Code : std::uint8_t {
  kFixMap = 0x80,
  kFixArray = 0x90,
  kFixString = 0xa0,
  kNil = 0xc0,
  kFalse = 0xc2,
  kTrue = 0xc3,
  kBinary8 = 0xc4,
  kFloat = 0xca,
  kDouble = 0xcb,
  kUnsigned8 = 0xcc,
  kSigned8 = 0xd0,
  kString8 = 0xd9,
  kArray16 = 0xdc,
  kMap16 = 0xde,
  kNegativeFixInt = 0xe0,
};

constexpr int kDeepestPacked = 16;  // A table below that becomes nil, which also ends a cycle.
constexpr int kDeepestUnpacked = 1000;

class Packer {
 public:
  explicit Packer(lua_State* lua)
      : lua_{lua}, limit_{Interpreter::of(lua).supervisor().memory_limit()} {}

  // Packs the value on top, and pops it.
  void value(int depth) {
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING) {
      string(string_at(lua_, -1));
    } else if (type == LUA_TNUMBER) {
      number(lua_tonumber(lua_, -1));
    } else if (type == LUA_TBOOLEAN) {
      put(lua_toboolean(lua_, -1) != 0 ? kTrue : kFalse);
    } else if (type == LUA_TTABLE && depth < kDeepestPacked) {
      table(depth + 1);
    } else {
      put(kNil);
    }
    lua_pop(lua_, 1);
    if (out_.size() > limit_) luaL_error(lua_, "the MessagePack would pass lua-memory-limit");
  }

  const std::string& bytes() const { return out_; }

 private:
  void put(std::uint64_t code, std::uint64_t bits = 0, int width = 0) {
    out_ += static_cast<char>(code);
    while (width-- > 0) out_ += static_cast<char>(bits >> (8 * width));
  }

  // In the narrowest width, from `width` up, that holds `magnitude`.
  void put_narrowest(std::uint64_t code, int width, std::uint64_t bits, std::uint64_t magnitude) {
    for (; width < 8 && magnitude >> (8 * width) != 0; width *= 2) ++code;
    put(code, bits, width);
  }

  void string(std::string_view text) {
    const std::size_t size = text.size();
    size < 32 ? put(kFixString + size) : put_narrowest(kString8, 1, size, size);
    out_ += text;
  }

  void number(double real) {
    if (real >= -0x1p63 && real < 0x1p63 && real == std::trunc(real)) {
      const auto bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(real));
      if (real >= -32 && real < 128) return put(bits);
      if (real > 0) return put_narrowest(kUnsigned8, 1, bits, bits);
      return put_narrowest(kSigned8, 1, bits, ~bits << 1);
    }
    const auto narrow = static_cast<float>(real);
    if (narrow == real) return put(kFloat, std::bit_cast<std::uint32_t>(narrow), 4);
    put(kDouble, std::bit_cast<std::uint64_t>(real), 8);
  }

  void table(int depth) {
    luaL_checkstack(lua_, 4, "too deep");
    std::size_t size = 0;
    double last_index = 0;  // Infinite once a key is no index.
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1), ++size) {
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      last_index = std::max(last_index, key >= 1 && key == std::trunc(key) ? key : HUGE_VAL);
    }
    if (last_index == static_cast<double>(size)) {
      size < 16 ? put(kFixArray + size) : put_narrowest(kArray16, 2, size, size);
      for (std::size_t i = 1; i <= size; ++i) {
        lua_rawgeti(lua_, -1, static_cast<int>(i));
        value(depth);
      }
      return;
    }
    size < 16 ? put(kFixMap + size) : put_narrowest(kMap16, 2, size, size);
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0;) {
      lua_pushvalue(lua_, -2);
      value(depth);
      value(depth);
    }
  }

  lua_State* lua_;
  std::size_t limit_;
  std::string out_;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view input) : lua_{lua}, input_{input} {}

  std::size_t left() const { return input_.size(); }

  // Pushes the next value.
  void value(int depth) {
    if (depth > kDeepestUnpacked) luaL_error(lua_, "The input is nested too deeply.");
    luaL_checkstack(lua_, 3, "too many values at once; use unpack_one or unpack_limit");
    const auto code = static_cast<int>(bits(1));
    const auto among = [code](int first, int count) {
      return code >= first && code < first + count;
    };
    if (code < kFixMap || code >= kNegativeFixInt) {
      return lua_pushinteger(lua_, static_cast<std::int8_t>(code));
    }
    if (among(kFixMap, 16)) return map(code & 15, depth);
    if (among(kFixArray, 16)) return array(code & 15, depth);
    if (among(kFixString, 32)) return push(lua_, take(code & 31));
    if (among(kMap16, 2)) return map(bits(2 << (code - kMap16)), depth);
    if (among(kArray16, 2)) return array(bits(2 << (code - kArray16)), depth);
    if (among(kString8, 3)) return push(lua_, take(bits(1 << (code - kString8))));
    if (among(kBinary8, 3)) return push(lua_, take(bits(1 << (code - kBinary8))));
    if (among(kFalse, 2)) return lua_pushboolean(lua_, code - kFalse);
    if (among(kUnsigned8, 4)) {
      return lua_pushnumber(lua_, static_cast<double>(bits(1 << (code - kUnsigned8))));
    }
    if (among(kSigned8, 4)) {
      const int width = 1 << (code - kSigned8);
      const int unused = 64 - 8 * width;
      return lua_pushinteger(lua_, static_cast<std::int64_t>(bits(width) << unused) >> unused);
    }
    if (code == kFloat) {
      return lua_pushnumber(lua_, std::bit_cast<float>(static_cast<std::uint32_t>(bits(4))));
    }
    if (code == kDouble) return lua_pushnumber(lua_, std::bit_cast<double>(bits(8)));
    if (code != kNil) luaL_error(lua_, "Bad data format in input.");
    lua_pushnil(lua_);
  }

 private:
  std::string_view take(std::size_t count) {
    if (count > input_.size()) luaL_error(lua_, "Missing bytes in input.");
    const auto taken = input_.substr(0, count);
    input_.remove_prefix(count);
    return taken;
  }

  std::uint64_t bits(std::size_t width) {
    std::uint64_t all = 0;
    for (const char byte : take(width)) all = all << 8 | static_cast<std::uint8_t>(byte);
    return all;
  }

  void array(std::size_t size, int depth) {
    lua_newtable(lua_);
    for (std::size_t i = 1; i <= size; ++i) {
      value(depth + 1);
      lua_rawseti(lua_, -2, static_cast<int>(i));
    }
  }

  void map(std::size_t size, int depth) {
    lua_newtable(lua_);
    while (size-- > 0) {
      value(depth + 1);
      value(depth + 1);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* lua_;
  std::string_view input_;
};

int pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
  Packer packer{lua};
  for (int i = 1; i <= count; ++i) {
    lua_pushvalue(lua, i);
    packer.value(0);
  }
  push(lua, packer.bytes());
  return 1;
}

// Pushes the offset of what remains, or -1, and then at most `limit` values.
int unpack_from(lua_State* lua, lua_Integer limit, lua_Integer offset) {
  const auto input = string_arg(lua, 1);
  if (offset < 0 || limit < 0) {
    return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                      static_cast<int>(offset), static_cast<int>(limit));
  }
  if (offset > std::ssize(input)) {
    return luaL_error(lua, "Start offset %d greater than input length %d.",
                      static_cast<int>(offset), static_cast<int>(input.size()));
  }
  lua_settop(lua, 1);
  Unpacker unpacker{lua, input.substr(static_cast<std::size_t>(offset))};
  for (; limit > 0 && unpacker.left() > 0; --limit) unpacker.value(0);
  const auto used = static_cast<lua_Integer>(input.size() - unpacker.left());
  lua_pushinteger(lua, unpacker.left() == 0 ? -1 : used);
  lua_replace(lua, 1);
  return lua_gettop(lua);
}

int unpack(lua_State* lua) { return unpack_from(lua, INT32_MAX, 0) - 1; }
int unpack_one(lua_State* lua) { return unpack_from(lua, 1, luaL_optinteger(lua, 2, 0)); }
int unpack_limit(lua_State* lua) {
  return unpack_from(lua, luaL_checkinteger(lua, 2), luaL_optinteger(lua, 3, 0));
}

constexpr luaL_Reg kFunctions[] = {{"pack", pack},
                                   {"unpack", unpack},
                                   {"unpack_one", unpack_one},
                                   {"unpack_limit", unpack_limit},
                                   {}};

}  // namespace

void push_cmsgpack(lua_State* lua) {
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
}

}  // namespace mayfly::lua
