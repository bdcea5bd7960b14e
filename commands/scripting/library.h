// A library of functions, and the run of its top level that registers them.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "commands/call.h"
#include "commands/scripting/routine.h"

namespace mayfly {

struct Library {
  std::string name;
  std::string source;
  std::map<std::string, Routine> functions{};  // By name in lower case, as FCALL ignores case.
};

// Errors here are replies.
Result<std::string> library_name(std::string_view source);

class LibraryLoad final : public lua::Supervisor {
 public:
  // A library that a primary has accepted, and that came by the replication stream or in a
  // snapshot, must not fail for this node's settings or speed.
  enum class Origin : std::uint8_t { client, accepted };

  LibraryLoad(const Services& services, Origin origin);

  Result<Library> run(lua::Interpreter& interpreter, std::string_view source);
  // redis.register_function calls this.
  Status add(Routine function);

  std::string_view poll() override;
  std::size_t memory_limit() const override { return memory_limit_; }

 private:
  const Clock& clock_;
  SteadyTime give_up_at_;
  std::size_t memory_limit_;
  Library library_;
};

}  // namespace mayfly
