#include "commands/scripting/lua/interpreter.h"

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "commands/scripting/lua/sandbox.h"
#include "commands/scripting/lua/stack.h"
#include "common/check.h"

namespace mayfly::lua {
namespace {

constexpr int kInstructionsPerPoll = 1000;
constexpr std::size_t kTolerableGarbage = std::size_t{8} << 20;

void poll_every(lua_State* lua, int instructions) {
  constexpr lua_Hook kHook = [](lua_State* thread, lua_Debug*) { Interpreter::poll(thread); };
  if (lua_gethookcount(lua) != instructions) lua_sethook(lua, kHook, LUA_MASKCOUNT, instructions);
}

// Leaves the error, if the status says there is one, on the stack.
int run_protected(lua_State* lua, FunctionRef<void(lua_State*)> work) {
  constexpr lua_CFunction kRun = [](lua_State* thread) {
    const auto* passed = static_cast<decltype(work)*>(lua_touserdata(thread, 1));
    lua_pop(thread, 1);
    (*passed)(thread);
    return 0;
  };
  return lua_cpcall(lua, kRun, &work);
}

}  // namespace

Closure::Closure(lua_State* lua)
    : reference_{Interpreter::of(lua).main_thread(), Release{luaL_ref(lua, LUA_REGISTRYINDEX)}} {}

void Closure::push(lua_State* lua) const {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, reference_.get_deleter().slot);
}

void Closure::Release::operator()(lua_State* lua) const {
  luaL_unref(lua, LUA_REGISTRYINDEX, slot);
}

Interpreter::Interpreter(const Clock& clock, std::uint64_t seed)
    : clock_{clock}, random_{seed}, lua_{lua_newstate(allocate, this)} {
  MAYFLY_CHECK(lua_ != nullptr);
  const int status = run_protected(lua_, [](lua_State* lua) { open_sandbox(lua); });
  MAYFLY_CHECK(status == 0);
}

Interpreter::~Interpreter() { lua_close(lua_); }

Interpreter& Interpreter::of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Interpreter*>(self);
}

void* Interpreter::allocate(void* self, void* block, std::size_t old_size, std::size_t size) {
  Interpreter& owner = *static_cast<Interpreter*>(self);
  const std::size_t others = owner.memory_ - old_size;
  if (size > old_size && (size > owner.limit_ || others > owner.limit_ - size)) {
    owner.over_limit_ = true;
    return nullptr;
  }
  void* moved = nullptr;
  if (size == 0) {
    std::free(block);
  } else if (moved = std::realloc(block, size); moved == nullptr) {
    return nullptr;
  }
  owner.memory_ = others + size;
  return moved;
}

std::optional<Failure> Interpreter::protect(Supervisor& supervisor,
                                            FunctionRef<void(lua_State*)> work) {
  supervisor_ = &supervisor;
  limit_ = supervisor.memory_limit();
  over_limit_ = stopping_ = false;
  place_.clear();
  poll_every(lua_, kInstructionsPerPoll);
  const int status = run_protected(lua_, work);
  limit_ = SIZE_MAX;
  std::optional<Failure> failure;
  if (status != 0) failure = describe_failure(status);
  lua_settop(lua_, 0);
  supervisor_ = nullptr;
  collect_if_swollen();
  return failure;
}

Failure Interpreter::describe_failure(int status) {
  const int type = lua_type(lua_, -1);
  std::string error = "ERR unknown error";
  if (type == LUA_TSTRING || type == LUA_TNUMBER) {
    error = fmt::format("ERR {}", string_at(lua_, -1));
  } else if (type != LUA_TTABLE) {
    const char* truth = lua_toboolean(lua_, -1) != 0 ? "true" : "false";
    error = fmt::format("ERR {}", type == LUA_TBOOLEAN ? truth : lua_typename(lua_, type));
  } else if (push_field(lua_, -1, "err", LUA_TSTRING)) {
    error = string_at(lua_, -1);
  }
  if (over_limit_ && (status == LUA_ERRMEM || error.ends_with("not enough memory"))) {
    error = "ERR Lua needs more memory than lua-memory-limit allows";
  }
  return {std::move(error), std::move(place_)};
}

// Lua collects only as it allocates, so what one large run left would stay for a long time.
void Interpreter::collect_if_swollen() {
  if (!over_limit_ && memory_ < 3 * settled_memory_ + kTolerableGarbage) return;
  lua_gc(lua_, LUA_GCCOLLECT, 0);
  settled_memory_ = memory_;
}

void Interpreter::call(lua_State* lua, int argument_count) {
  const int handler = lua_gettop(lua) - argument_count;
  lua_pushcfunction(lua, note_place);
  lua_insert(lua, handler);
  if (lua_pcall(lua, argument_count, 1, handler) != 0) lua_error(lua);
  lua_remove(lua, handler);
}

int Interpreter::note_place(lua_State* lua) {
  lua_Debug frame{};
  for (int level = 1; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.currentline < 0) continue;
    of(lua).place_ = fmt::format("{}:{}", frame.source, frame.currentline);
    break;
  }
  return 1;
}

// Code that catches the error meets it again at its next instruction.
void Interpreter::poll(lua_State* lua) {
  Interpreter& self = of(lua);
  const auto error = self.supervisor_->poll();
  self.stopping_ = !error.empty();
  poll_every(lua, self.stopping_ ? 1 : kInstructionsPerPoll);
  if (!self.stopping_) return;
  poll_every(self.lua_, 1);
  raise(lua, error);
}

bool load_source(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    push(lua, "bytecode cannot be loaded");
    return false;
  }
  // Lua 5.1's parser does not keep the name from the collector (CVE-2025-49844). The stack does.
  lua_pushstring(lua, chunk_name);
  const int status = luaL_loadbuffer(lua, source.data(), source.size(), chunk_name);
  lua_remove(lua, -2);
  return status == 0;
}

}  // namespace mayfly::lua
