// Every command that a node knows, found by name in any letter case.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/command.h"

namespace mayfly {

class CommandTable {
 public:
  // `extra` is added to each row's flags.
  void add(std::string_view group, std::span<const Command> rows, CommandFlags extra = 0);

  // The rows are in order of id. Containers, such as "config", and their subcommands are all here.
  const std::deque<Command>& rows() const { return rows_; }
  std::vector<const Command*> subcommands(const Command& container) const;

  // Takes a full name, such as "get" or "config|get", and gives null if it is unknown.
  const Command* find(std::string_view name) const;
  // The row that these arguments call for, if it exists and their number suits it.
  const Command* resolve(Args args) const;
  // The error reply for arguments that do not resolve.
  std::string explain_unresolved(Args args) const;

 private:
  struct Place {
    const Command* command = nullptr;
    bool has_subcommands = false;
    bool is_subcommand = false;
  };

  static constexpr std::size_t kPlaces = 2048;

  std::size_t place_of(std::string_view name) const;
  const Command* find_subcommand(const Command& container, std::string_view word) const;
  void insert(Command row);

  std::deque<Command> rows_;
  std::deque<std::string> made_names_;
  std::array<Place, kPlaces> places_{};
};

// The error reply for a wrong number of arguments.
std::string wrong_arity(std::string_view command);
// The error reply for a name that no command has.
std::string unknown_command(Args args);

}  // namespace mayfly
