// The commands that rules such as +@read, -keys and +select|0 allow, one after another.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/command.h"
#include "common/result.h"
#include "common/settings/access_settings.h"

namespace mayfly {

inline constexpr std::string_view kBadRule = "Syntax error";

// Whether each `rename-command` names a command of Redis, and gives it a name that is free.
Status check_renames(std::span<const CommandRename> renames);

// At first it allows none.
class CommandRules {
 public:
  CommandRules();

  // `rule` starts with + or -. An error is the reason alone, and changes nothing.
  Status apply(std::string_view rule);

  bool allows(const Command& command, Args args) const;
  bool allows_all() const { return from_all_ && rules_.empty(); }
  std::size_t size() const { return rules_.size(); }

  // Rules that give the same again.
  std::string text() const;

 private:
  Status apply_to_category(std::string_view category, bool allow);
  Status apply_to_command(std::string_view name, bool allow);
  void set(const Command& command, bool allow);

  std::vector<bool> allowed_;  // By command id.
  // For a command that is allowed only with one of these as its first argument, in lower case.
  std::map<std::size_t, std::set<std::string>> first_args_;
  bool from_all_ = false;
  std::vector<std::string> rules_;  // Since +@all or -@all, less those that later ones undid.
};

}  // namespace mayfly
