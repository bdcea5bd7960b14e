#include "commands/scripting/library.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/scripting/lua/sandbox.h"
#include "commands/scripting/lua/stack.h"
#include "common/settings/settings.h"

namespace mayfly {
namespace {

constexpr Milliseconds kLoadTime = 500ms;
constexpr Milliseconds kAcceptedLoadTime = 30s;
constexpr std::size_t kAcceptedMemory = std::size_t{1} << 30;

Status check_name(std::string_view name, std::string_view of) {
  const auto allowed = [](char symbol) {
    const char letter = to_lower(symbol);
    return (letter >= 'a' && letter <= 'z') || (symbol >= '0' && symbol <= '9') || symbol == '_';
  };
  if (!name.empty() && std::ranges::all_of(name, allowed)) return {};
  return Error{fmt::format(
      "ERR {} names can only contain letters, numbers, or underscores(_) and must be at least one "
      "character long",
      of)};
}

}  // namespace

Result<std::string> library_name(std::string_view source) {
  constexpr std::string_view kOption = "name=";
  if (!has_shebang(source)) return Error{"ERR Missing library metadata"};
  const auto shebang = parse_shebang(source);
  if (!shebang) return Error{"ERR Invalid library metadata"};
  std::optional<std::string> name;
  for (const std::string& option : shebang->options) {
    if (!lower_case(option).starts_with(kOption)) {
      return Error{fmt::format("ERR Invalid metadata value given: {}", option)};
    }
    if (name) return Error{"ERR Invalid metadata value, name argument was given multiple times"};
    name = option.substr(kOption.size());
  }
  if (!name) return Error{"ERR Library name was not given"};
  if (const Status valid = check_name(*name, "Library"); !valid) return valid.error();
  if (!equals_ignoring_case(shebang->engine, "lua")) {
    return Error{fmt::format("ERR Engine '{}' not found", shebang->engine)};
  }
  return *name;
}

LibraryLoad::LibraryLoad(const Services& services, Origin origin)
    : clock_{services.clock},
      give_up_at_{clock_.steady() + (origin == Origin::client ? kLoadTime : kAcceptedLoadTime)},
      memory_limit_{origin == Origin::client
                        ? static_cast<std::size_t>(services.settings.scripting.memory_limit)
                        : kAcceptedMemory} {}

Result<Library> LibraryLoad::run(lua::Interpreter& interpreter, std::string_view source) {
  const auto name = library_name(source);
  if (!name) return name.error();
  library_ = {*name, std::string{source}};
  std::string_view stage = "compiling function";
  const auto failure = interpreter.protect(*this, [&](lua_State* state) {
    if (!lua::load_source(state, parse_shebang(source)->body, "@user_function")) {
      lua::raise(state, lua::string_at(state, -1));
    }
    stage = "registering functions";
    lua::use_globals(state, lua::Globals::library);
    lua::Interpreter::call(state, 0);
  });
  if (failure) return Error{fmt::format("ERR Error {}: {}", stage, failure->error)};
  if (library_.functions.empty()) return Error{"ERR No functions registered"};
  return std::move(library_);
}

Status LibraryLoad::add(Routine function) {
  if (Status valid = check_name(function.name, "Function"); !valid) return valid;
  std::string key = lower_case(function.name);
  if (library_.functions.emplace(std::move(key), std::move(function)).second) return {};
  return Error{"ERR Function already exists in the library"};
}

std::string_view LibraryLoad::poll() {
  return clock_.steady() > give_up_at_ ? "ERR FUNCTION LOAD timeout" : "";
}

}  // namespace mayfly
