// The compiled form of the keyspace's libraries. All errors here are replies.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "commands/scripting/library.h"
#include "common/string_map.h"

namespace mayfly {

class Functions {
 public:
  using ByName = std::map<std::string, std::shared_ptr<const Library>, std::less<>>;

  // What becomes of the libraries that are there when others are added.
  enum class Existing : std::uint8_t { keep, replace_namesakes, drop };

  // Compiles what the keyspace holds.
  explicit Functions(const Services& services);
  // Whether the keyspace's libraries were replaced from elsewhere, as by loading a snapshot.
  bool outdated() const;

  // Adds all the libraries or, on an error, none.
  Status add(std::span<const std::string> sources, Existing existing, LibraryLoad::Origin origin);
  Status remove(std::string_view library);

  const Routine* find(std::string_view name) const;
  const ByName& libraries() const { return libraries_; }
  std::size_t size() const { return functions_.size(); }
  lua::Interpreter& interpreter() { return interpreter_; }

 private:
  void insert(const std::shared_ptr<const Library>& library);
  void store_sources();

  const Services& services_;
  lua::Interpreter interpreter_;
  ByName libraries_;
  StringMap<const Routine*> functions_;
  std::uint64_t edition_;
};

}  // namespace mayfly
