// string.find, match, gmatch and gsub, on a matcher that can be interrupted.

#include <algorithm>
#include <cstring>

#include "commands/scripting/lua/matcher.h"
#include "commands/scripting/lua/modules.h"
#include "commands/scripting/lua/stack.h"

namespace mayfly::lua {
namespace {

constexpr int kSubject = 1;
constexpr int kPattern = 2;
constexpr int kReplacement = 3;

bool take_anchor(std::string_view& pattern) {
  const bool anchored = pattern.starts_with('^');
  if (anchored) pattern.remove_prefix(1);
  return anchored;
}

// The argument counts from 1, or back from the end.
std::size_t start_arg(lua_State* lua, std::string_view subject) {
  const lua_Integer size = std::ssize(subject);
  const lua_Integer given = luaL_optinteger(lua, 3, 1);
  return static_cast<std::size_t>(
      std::clamp<lua_Integer>(given < 0 ? size + given : given - 1, 0, size));
}

std::optional<std::string_view> search(Matcher& matcher, std::size_t first, std::size_t last) {
  for (std::size_t at = first; at <= last; ++at) {
    if (const auto found = matcher.match_at(at)) return found;
  }
  return std::nullopt;
}

int push_nil(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int push_range(lua_State* lua, std::string_view subject, std::string_view part) {
  const lua_Integer offset = part.data() - subject.data();
  lua_pushinteger(lua, offset + 1);
  lua_pushinteger(lua, offset + std::ssize(part));
  return 2;
}

int find(lua_State* lua) {
  const auto subject = string_arg(lua, kSubject);
  auto pattern = string_arg(lua, kPattern);
  const std::size_t start = start_arg(lua, subject);
  if (lua_toboolean(lua, 4) != 0 || std::strpbrk(pattern.data(), "^$*+?.([%-") == nullptr) {
    const auto* found = static_cast<const char*>(
        memmem(subject.data() + start, subject.size() - start, pattern.data(), pattern.size()));
    return found != nullptr ? push_range(lua, subject, {found, pattern.size()}) : push_nil(lua);
  }
  const bool anchored = take_anchor(pattern);
  Matcher matcher{lua, subject, pattern};
  const auto found = search(matcher, start, anchored ? start : subject.size());
  if (!found) return push_nil(lua);
  const int pushed = push_range(lua, subject, *found);
  return matcher.capture_count() == 0 ? pushed : pushed + matcher.push_captures();
}

int match(lua_State* lua) {
  const auto subject = string_arg(lua, kSubject);
  auto pattern = string_arg(lua, kPattern);
  const std::size_t start = start_arg(lua, subject);
  const bool anchored = take_anchor(pattern);
  Matcher matcher{lua, subject, pattern};
  const auto found = search(matcher, start, anchored ? start : subject.size());
  return found ? matcher.push_captures() : push_nil(lua);
}

int next_match(lua_State* lua) {
  constexpr int kOffset = lua_upvalueindex(3);
  const auto subject = string_at(lua, lua_upvalueindex(kSubject));
  Matcher matcher{lua, subject, string_at(lua, lua_upvalueindex(kPattern))};
  const auto start = static_cast<std::size_t>(lua_tointeger(lua, kOffset));
  const auto found = search(matcher, start, subject.size());
  if (!found) return 0;
  const lua_Integer offset = found->data() - subject.data();
  lua_pushinteger(lua, offset + std::max<lua_Integer>(std::ssize(*found), 1));
  lua_replace(lua, kOffset);
  return matcher.push_captures();
}

int gmatch(lua_State* lua) {
  for (const int index : {kSubject, kPattern}) string_arg(lua, index);
  lua_settop(lua, kPattern);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, next_match, 3);
  return 1;
}

void expand(luaL_Buffer& out, Matcher& matcher, std::string_view found) {
  const auto text = string_at(out.L, kReplacement);
  matcher.spend(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool escapes = text[i] == '%';
    if (escapes) ++i;
    const char symbol = i < text.size() ? text[i] : '\0';
    if (!escapes || symbol < '0' || symbol > '9') {
      luaL_addchar(&out, symbol);
    } else if (symbol == '0') {
      luaL_addlstring(&out, found.data(), found.size());
    } else {
      matcher.push_capture(symbol - '1');
      luaL_addvalue(&out);
    }
  }
}

void add_replacement(luaL_Buffer& out, Matcher& matcher, std::string_view found) {
  lua_State* lua = out.L;
  if (lua_isstring(lua, kReplacement) != 0) return expand(out, matcher, found);
  if (lua_istable(lua, kReplacement)) {
    matcher.push_capture(0);
    lua_gettable(lua, kReplacement);
  } else {
    lua_pushvalue(lua, kReplacement);
    lua_call(lua, matcher.push_captures(), 1);
  }
  if (lua_isstring(lua, -1) != 0) return luaL_addvalue(&out);
  if (lua_toboolean(lua, -1) != 0) {
    luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
  }
  lua_pop(lua, 1);
  luaL_addlstring(&out, found.data(), found.size());
}

int gsub(lua_State* lua) {
  const auto subject = string_arg(lua, kSubject);
  auto pattern = string_arg(lua, kPattern);
  const lua_Integer most = luaL_optinteger(lua, 4, std::ssize(subject) + 1);
  luaL_argcheck(lua,
                lua_isstring(lua, kReplacement) != 0 || lua_istable(lua, kReplacement) ||
                    lua_isfunction(lua, kReplacement),
                kReplacement, "string/function/table expected");
  const bool anchored = take_anchor(pattern);
  Matcher matcher{lua, subject, pattern};
  luaL_Buffer out;
  luaL_buffinit(lua, &out);
  lua_Integer count = 0;
  std::size_t at = 0;
  while (count < most) {
    const auto found = matcher.match_at(at);
    if (found) {
      ++count;
      add_replacement(out, matcher, *found);
      at += found->size();
    }
    if (anchored) break;
    if (found && !found->empty()) continue;
    if (at == subject.size()) break;
    luaL_addchar(&out, subject[at++]);
  }
  luaL_addlstring(&out, subject.data() + at, subject.size() - at);
  luaL_pushresult(&out);
  lua_pushinteger(lua, count);
  return 2;
}

constexpr luaL_Reg kFunctions[] = {{"find", find},    {"match", match}, {"gmatch", gmatch},
                                   {"gfind", gmatch}, {"gsub", gsub},   {}};

}  // namespace

void replace_pattern_functions(lua_State* lua) { luaL_register(lua, nullptr, kFunctions); }

}  // namespace mayfly::lua
