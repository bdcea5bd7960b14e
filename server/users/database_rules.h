// The databases that Valkey's rules `alldbs`, `resetdbs` and `db=0,2` allow.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "commands/command.h"
#include "common/replication_state.h"
#include "common/result.h"

namespace mayfly {

// At first it allows all.
class DatabaseRules {
 public:
  static bool is_rule(std::string_view word);
  // An error is the reason alone, and changes nothing.
  Status apply(std::string_view rule);

  // Whether the request touches only allowed databases. `selected` is the connection's, if any.
  bool allows(const Command& command, Args args, std::optional<DbIndex> selected) const;
  bool allows_all() const { return !allowed_; }

  // The rule that gives the same again. It is empty if all are allowed, so that Redis can read it.
  std::string text() const;

 private:
  std::optional<std::set<std::int64_t>> allowed_;
};

}  // namespace mayfly
