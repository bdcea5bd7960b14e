// Packs numbers and strings into bytes, by the format strings of Lua's `struct` library.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/stack.h"

namespace mayfly::lua {
namespace {

constexpr std::size_t kWidestInteger = 32;

struct Field {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real, gap, chars, c_string };

  Kind kind;
  std::size_t size;  // 0 if it depends on the data.
};

using Kind = Field::Kind;

// Reads a format's fields in turn, and keeps the byte order and alignment that it sets on the way.
class Format {
 public:
  explicit Format(lua_State* lua) : lua_{lua}, rest_{luaL_checkstring(lua, 1)} {}

  std::optional<Field> next() {
    while (*rest_ != '\0') {
      const char letter = *rest_++;
      if (letter == '<' || letter == '>' || letter == '=') {
        big_endian_ = letter == '>';
      } else if (letter == '!') {
        alignment_ = number_or(sizeof(double));
        if (!std::has_single_bit(alignment_)) {
          luaL_error(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
        }
      } else if (letter != ' ') {
        return field(letter);
      }
    }
    return std::nullopt;
  }

  // The bytes to skip before a field that would start at `offset`.
  std::size_t padding(Field field, std::size_t offset) const {
    if (field.kind > Kind::real || field.size == 0) return 0;
    const std::size_t mask = std::min(field.size, alignment_) - 1;
    return (mask + 1 - (offset & mask)) & mask;
  }

  // How many bytes less significant there are than the one at `index`.
  std::size_t rank(Field field, std::size_t index) const {
    return big_endian_ ? field.size - 1 - index : index;
  }

 private:
  Field field(char letter) {
    const Kind integer = letter >= 'a' ? Kind::signed_integer : Kind::unsigned_integer;
    switch (letter) {
      case 'b':
      case 'B':
        return {integer, 1};
      case 'h':
      case 'H':
        return {integer, 2};
      case 'l':
      case 'L':
      case 'T':
        return {integer, 8};
      case 'i':
      case 'I': {
        const std::size_t size = number_or(4);
        if (size <= kWidestInteger) return {integer, size};
        luaL_error(lua_, "integral size %d is larger than limit of %d", static_cast<int>(size),
                   static_cast<int>(kWidestInteger));
        return {};
      }
      case 'f':
        return {Kind::real, sizeof(float)};
      case 'd':
        return {Kind::real, sizeof(double)};
      case 'x':
        return {Kind::gap, 1};
      case 'c':
        return {Kind::chars, number_or(1)};
      case 's':
        return {Kind::c_string, 0};
      default:
        luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter));
        return {};
    }
  }

  std::size_t number_or(std::size_t otherwise) {
    const char* start = rest_;
    std::size_t number = 0;
    for (; *rest_ >= '0' && *rest_ <= '9'; ++rest_) {
      number = number * 10 + static_cast<std::size_t>(*rest_ - '0');
      if (number > INT32_MAX) luaL_error(lua_, "integral size overflow");
    }
    return rest_ == start ? otherwise : number;
  }

  lua_State* lua_;
  const char* rest_;
  std::size_t alignment_ = 1;
  bool big_endian_ = false;
};

std::uint64_t bits_of(Field field, double number) {
  if (field.kind == Kind::real) {
    return field.size == sizeof(double) ? std::bit_cast<std::uint64_t>(number)
                                        : std::bit_cast<std::uint32_t>(static_cast<float>(number));
  }
  if (number >= 0) return number < 0x1p64 ? static_cast<std::uint64_t>(number) : 0;
  return static_cast<std::uint64_t>(number >= -0x1p63 ? static_cast<std::int64_t>(number)
                                                      : INT64_MIN);
}

double number_of(Field field, std::uint64_t bits) {
  if (field.kind == Kind::real) {
    return field.size == sizeof(double) ? std::bit_cast<double>(bits)
                                        : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }
  if (field.kind == Kind::unsigned_integer || field.size == 0) return static_cast<double>(bits);
  const std::size_t unused = 64 - 8 * std::min(field.size, sizeof bits);
  return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

int pack(lua_State* lua) {
  Format format{lua};
  lua_pushnil(lua);  // So that a missing argument is not mistaken for a piece of the output.
  luaL_Buffer out;
  luaL_buffinit(lua, &out);
  std::size_t size = 0;
  const auto put = [&](std::string_view bytes) {
    luaL_addlstring(&out, bytes.data(), bytes.size());
    size += bytes.size();
  };
  int argument = 2;
  while (const auto field = format.next()) {
    put(std::string(field->kind == Kind::gap ? 1 : format.padding(*field, size), '\0'));
    if (field->kind == Kind::gap) continue;
    if (field->kind >= Kind::chars) {
      const auto text = string_arg(lua, argument);
      luaL_argcheck(lua, text.size() >= field->size, argument, "string too short");
      put(field->size == 0 ? text : text.substr(0, field->size));
      if (field->kind == Kind::c_string) put(std::string(1, '\0'));
    } else {
      const std::uint64_t bits = bits_of(*field, luaL_checknumber(lua, argument));
      for (std::size_t i = 0; i < field->size; ++i) {
        const std::size_t rank = format.rank(*field, i);
        const auto byte = static_cast<char>(rank < sizeof bits ? bits >> (8 * rank) : 0);
        put({&byte, 1});
      }
    }
    ++argument;
  }
  luaL_pushresult(&out);
  return 1;
}

// Gives the values, and then the position after the last.
int unpack(lua_State* lua) {
  Format format{lua};
  const auto data = string_arg(lua, 2);
  const lua_Integer start = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, start > 0, 3, "offset must be 1 or greater");
  lua_settop(lua, 2);
  auto at = static_cast<std::size_t>(start - 1);
  const auto take = [&](std::size_t size) {
    luaL_argcheck(lua, at <= data.size() && size <= data.size() - at, 2, "data string too short");
    at += size;
    return data.substr(at - size, size);
  };
  while (const auto field = format.next()) {
    luaL_checkstack(lua, 2, "too many results");
    at += format.padding(*field, at);
    const auto bytes = take(field->size);
    if (field->kind == Kind::c_string) {
      const std::size_t end = data.find('\0', at);
      if (end == data.npos) return luaL_error(lua, "unfinished string in data");
      push(lua, take(end - at));
      ++at;
    } else if (field->kind == Kind::chars && field->size == 0) {
      if (lua_gettop(lua) == 2 || lua_isnumber(lua, -1) == 0) {
        return luaL_error(lua, "format 'c0' needs a previous size");
      }
      const auto size = static_cast<std::size_t>(lua_tointeger(lua, -1));
      lua_pop(lua, 1);
      push(lua, take(size));
    } else if (field->kind == Kind::chars) {
      push(lua, bytes);
    } else if (field->kind != Kind::gap) {
      std::uint64_t bits = 0;
      for (std::size_t i = 0; i < bytes.size(); ++i) {
        const std::uint64_t byte = static_cast<std::uint8_t>(bytes[i]);
        if (const auto rank = format.rank(*field, i); rank < sizeof bits)
          bits |= byte << (8 * rank);
      }
      lua_pushnumber(lua, number_of(*field, bits));
    }
  }
  lua_pushnumber(lua, static_cast<double>(at + 1));
  return lua_gettop(lua) - 2;
}

int packed_size(lua_State* lua) {
  Format format{lua};
  std::size_t size = 0;
  while (const auto field = format.next()) {
    luaL_argcheck(lua, field->kind != Kind::c_string, 1, "option 's' has no fixed size");
    luaL_argcheck(lua, field->kind != Kind::chars || field->size > 0, 1,
                  "option 'c0' has no fixed size");
    size += format.padding(*field, size) + field->size;
  }
  lua_pushnumber(lua, static_cast<double>(size));
  return 1;
}

constexpr luaL_Reg kFunctions[] = {{"pack", pack}, {"unpack", unpack}, {"size", packed_size}, {}};

}  // namespace

void push_struct(lua_State* lua) {
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
}

}  // namespace mayfly::lua
