// A node's Lua scripts and functions, and the one that is running.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace mayfly {

class Caller;
class CommandTable;
class Functions;
class ScriptCache;
class ScriptRun;
struct Services;

class Scripts {
 public:
  struct Figures {
    std::size_t scripts = 0;
    std::size_t libraries = 0;
    std::size_t functions = 0;
    std::size_t scripts_memory = 0;
    std::size_t functions_memory = 0;
    std::uint64_t evicted_scripts = 0;
  };

  explicit Scripts(const Services& services);
  ~Scripts();

  // Each has a Lua state of its own, made when it is first needed.
  ScriptCache& cache();
  Functions& functions();
  void flush_cache();
  void flush_functions();

  ScriptRun* running() const { return running_; }
  void set_running(ScriptRun* run) { running_ = run; }
  // What other clients are told while a script runs. Empty if none does.
  std::string_view busy_error() const;
  // For SHUTDOWN NOSAVE: stops the script even if it has written, and logs none of its effects.
  void abandon();
  // What TIME says, which stands still in a script.
  std::chrono::system_clock::time_point time() const;

  // Evicts for a script that is about to run, and gives the OOM error if that was not enough.
  // Within a transaction it only repeats what `make_room_for_transaction` found.
  std::string_view make_room(Caller& caller);
  void make_room_for_transaction(Caller& caller);

  Figures figures();
  void reset_counters() { evicted_scripts_ = 0; }

 private:
  const Services& services_;
  std::unique_ptr<ScriptCache> cache_;
  std::unique_ptr<Functions> functions_;
  ScriptRun* running_ = nullptr;
  std::string_view transaction_refusal_;
  std::uint64_t evicted_scripts_ = 0;
};

void add_scripting_commands(CommandTable& table);

}  // namespace mayfly
