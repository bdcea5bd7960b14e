// One sandboxed Lua state, with a cap on its memory and a way to stop what it runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/function_ref.h"
#include "common/random.h"
#include "common/result.h"

struct lua_State;

namespace mayfly::lua {

// Whoever has Lua code run.
class Supervisor {
 public:
  virtual ~Supervisor() = default;
  // Asked very often. Once it gives an error reply, the code stops, whatever it tries to catch.
  virtual std::string_view poll() = 0;
  virtual std::size_t memory_limit() const = 0;
};

// Keeps a Lua function alive. It must not outlive its interpreter.
class Closure {
 public:
  // Pops the function.
  explicit Closure(lua_State* lua);
  void push(lua_State* lua) const;

 private:
  struct Release {
    int slot;
    void operator()(lua_State* lua) const;
  };

  std::unique_ptr<lua_State, Release> reference_;
};

// What went wrong in Lua code.
struct Failure {
  std::string error;  // As an error reply.
  std::string place;  // Such as "@user_script:3", or empty.
};

class Interpreter {
 public:
  Interpreter(const Clock& clock, std::uint64_t seed);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  static Interpreter& of(lua_State* lua);

  // Gives `work` an empty stack, and catches the errors that it raises.
  std::optional<Failure> protect(Supervisor& supervisor, FunctionRef<void(lua_State*)> work);

  // The rest are for use within `protect`.

  // Like lua_call with one result, but an error's place is noted.
  static void call(lua_State* lua, int argument_count);
  // Raises an error if the supervisor wants the code stopped.
  static void poll(lua_State* lua);
  bool stopping() const { return stopping_; }
  Supervisor& supervisor() { return *supervisor_; }

  lua_State* main_thread() { return lua_; }
  const Clock& clock() const { return clock_; }
  Random& random() { return random_; }
  std::size_t memory() const { return memory_; }

 private:
  static void* allocate(void* self, void* block, std::size_t old_size, std::size_t size);
  static int note_place(lua_State* lua);
  Failure describe_failure(int status);
  void collect_if_swollen();

  const Clock& clock_;
  Random random_;
  std::size_t memory_ = 0;
  std::size_t settled_memory_ = 0;  // After the last full collection.
  std::size_t limit_ = SIZE_MAX;
  bool over_limit_ = false;
  bool stopping_ = false;
  Supervisor* supervisor_ = nullptr;
  std::string place_;
  lua_State* lua_;
};

// Pushes the function that Lua source makes, or else the error. Bytecode is an error.
bool load_source(lua_State* lua, std::string_view source, const char* chunk_name);

}  // namespace mayfly::lua
