// The scripts that EVAL and SCRIPT LOAD have compiled, by the SHA-1 of their source.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <string_view>

#include "commands/call.h"
#include "commands/scripting/routine.h"
#include "common/string_map.h"

namespace mayfly {

class ScriptCache {
 public:
  // Applications that put values into the source make scripts without end, so only the most
  // recently used of those that came by EVAL are kept.
  enum class Keep : std::uint8_t { while_recent, until_flushed };
  static constexpr std::size_t kMostRecent = 500;

  // The cache counts in `evicted` the scripts that it drops.
  ScriptCache(const Services& services, std::uint64_t& evicted);

  // An error's message is the reply to send.
  Result<const Routine*> add(std::string_view source, Keep keep);
  // `sha` may be in any letter case.
  const Routine* find(std::string_view sha);

  lua::Interpreter& interpreter() { return interpreter_; }
  std::size_t size() const { return scripts_.size(); }

 private:
  using Recent = std::list<std::string>;  // The least recently used first.

  struct Script {
    Routine routine;
    std::optional<Recent::iterator> place{};
  };

  Result<Routine> compile(std::string sha, std::string_view source);
  const Routine* use(Script& script);

  const Settings& settings_;
  lua::Interpreter interpreter_;
  StringMap<Script> scripts_;
  Recent recent_;
  std::uint64_t& evicted_;
};

}  // namespace mayfly
