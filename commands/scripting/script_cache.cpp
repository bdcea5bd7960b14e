#include "commands/scripting/script_cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/scripting/lua/stack.h"
#include "common/settings/settings.h"

namespace mayfly {
namespace {

// Compiling runs no code, so only memory needs watching.
class Compilation final : public lua::Supervisor {
 public:
  explicit Compilation(const Settings& settings) : settings_{settings} {}
  std::string_view poll() override { return {}; }
  std::size_t memory_limit() const override {
    return static_cast<std::size_t>(settings_.scripting.memory_limit);
  }

 private:
  const Settings& settings_;
};

Result<RoutineFlags> declared_flags(const Shebang& shebang) {
  if (shebang.engine != "lua") {
    return Error{fmt::format("ERR Unexpected engine in script shebang: #!{}", shebang.engine)};
  }
  RoutineFlags flags = 0;
  for (std::string_view option : shebang.options) {
    if (!option.starts_with("flags=")) {
      return Error{fmt::format("ERR Unknown lua shebang option: {}", option)};
    }
    for (option.remove_prefix(option.find('=') + 1); !option.empty();) {
      const auto name = option.substr(0, option.find(','));
      const auto flag = routine_flag_named(name);
      if (!flag) return Error{fmt::format("ERR Unexpected flag in script shebang: {}", name)};
      flags |= *flag;
      option.remove_prefix(std::min(name.size() + 1, option.size()));
    }
  }
  return flags;
}

}  // namespace

ScriptCache::ScriptCache(const Services& services, std::uint64_t& evicted)
    : settings_{services.settings},
      interpreter_{services.clock, services.random()},
      evicted_{evicted} {}

Result<const Routine*> ScriptCache::add(std::string_view source, Keep keep) {
  const std::string sha = sha1_hex(source);
  auto found = scripts_.find(sha);
  if (found == scripts_.end()) {
    auto routine = compile(sha, source);
    if (!routine) return routine.error();
    if (keep == Keep::while_recent && recent_.size() == kMostRecent) {
      scripts_.erase(recent_.front());
      recent_.pop_front();
      ++evicted_;
    }
    found = scripts_.emplace(sha, Script{std::move(*routine), recent_.insert(recent_.end(), sha)})
                .first;
  }
  Script& script = found->second;
  if (keep == Keep::until_flushed && script.place) {
    recent_.erase(*std::exchange(script.place, std::nullopt));
  }
  return use(script);
}

const Routine* ScriptCache::find(std::string_view sha) {
  const auto found = scripts_.find(lower_case(sha));
  return found == scripts_.end() ? nullptr : use(found->second);
}

const Routine* ScriptCache::use(Script& script) {
  if (script.place) recent_.splice(recent_.end(), recent_, *script.place);
  return &script.routine;
}

Result<Routine> ScriptCache::compile(std::string sha, std::string_view source) {
  std::optional<RoutineFlags> flags;
  std::string_view body = without_byte_order_mark(source);
  if (has_shebang(source)) {
    const auto shebang = parse_shebang(source);
    if (!shebang) return Error{"ERR Invalid script shebang"};
    const auto declared = declared_flags(*shebang);
    if (!declared) return declared.error();
    flags = *declared;
    body = shebang->body;
  }
  std::optional<lua::Closure> closure;
  Compilation compilation{settings_};
  const auto failure = interpreter_.protect(compilation, [&](lua_State* state) {
    if (!lua::load_source(state, body, "@user_script")) {
      lua::raise(state, fmt::format("ERR Error compiling script (new function): {}",
                                    lua::string_at(state, -1)));
    }
    closure.emplace(state);
  });
  if (failure) return Error{failure->error};
  return Routine{RoutineKind::script, std::move(sha), std::move(*closure), flags};
}

}  // namespace mayfly
