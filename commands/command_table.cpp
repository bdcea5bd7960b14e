#include "commands/command_table.h"

#include <fmt/core.h>

#include <utility>

#include "commands/call.h"
#include "common/check.h"
#include "common/text.h"

namespace mayfly {
namespace {

constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestQuote = 128;

void help(Call& call) {
  const auto& table = call.services().table;
  const auto name = call.command().name.substr(0, call.command().name.find('|'));
  const auto subcommands = table.subcommands(*table.find(name));
  call.reply().array(1 + 2 * subcommands.size());
  call.reply().status(fmt::format("{} takes these subcommands:", upper_case(name)));
  for (const Command* row : subcommands) {
    const auto word = upper_case(row->name.substr(name.size() + 1));
    call.reply().status(row->syntax.empty() ? word : fmt::format("{} {}", word, row->syntax));
    call.reply().status(fmt::format("    {}", row->summary));
  }
}

}  // namespace

std::string wrong_arity(std::string_view command) {
  return fmt::format("ERR wrong number of arguments for '{}' command", command);
}

std::string unknown_command(Args args) {
  std::string quoted;
  for (const auto arg : args.subspan(1)) {
    if (quoted.size() >= kLongestQuote) break;
    quoted += fmt::format("'{}' ", arg.substr(0, kLongestQuote - quoted.size()));
  }
  return fmt::format("ERR unknown command '{}', with args beginning with: {}",
                     args[0].substr(0, kLongestQuote), quoted);
}

void CommandTable::add(std::string_view group, std::span<const Command> rows, CommandFlags extra) {
  for (Command row : rows) {
    row.group = group;
    row.flags |= extra;
    if (row.categories == 0) row.categories = group_categories(group);
    insert(row);
    const auto container = row.name.substr(0, row.name.find('|'));
    if (container == row.name) continue;
    if (find(container) == nullptr) {
      insert({.name = container, .arity = -2, .summary = "Has subcommands.", .group = group});
    }
    if (std::exchange(places_[place_of(container)].has_subcommands, true)) continue;
    insert({.name = made_names_.emplace_back(fmt::format("{}|help", container)),
            .run = help,
            .arity = 2,
            .flags = kLoading | kStale,
            .categories = row.categories,
            .summary = "Lists the subcommands.",
            .group = group});
  }
}

std::vector<const Command*> CommandTable::subcommands(const Command& container) const {
  const auto prefix = fmt::format("{}|", container.name);
  std::vector<const Command*> found;
  for (const Command& row : rows_) {
    if (row.name.starts_with(prefix)) found.push_back(&row);
  }
  return found;
}

const Command* CommandTable::find(std::string_view name) const {
  return places_[place_of(name)].command;
}

const Command* CommandTable::resolve(Args args) const {
  const Place& place = places_[place_of(args[0])];
  const Command* command = place.command;
  if (command == nullptr) return nullptr;
  if (place.has_subcommands && args.size() > 1) {
    command = find_subcommand(*command, args[1]);
  } else if (place.is_subcommand) {
    return nullptr;
  }
  return command != nullptr && command->accepts(args.size()) ? command : nullptr;
}

std::string CommandTable::explain_unresolved(Args args) const {
  const Place& place = places_[place_of(args[0])];
  if (place.command == nullptr || place.is_subcommand) return unknown_command(args);
  if (!place.has_subcommands || args.size() == 1) return wrong_arity(place.command->name);
  if (const Command* row = find_subcommand(*place.command, args[1])) return wrong_arity(row->name);
  return fmt::format("ERR unknown subcommand '{}'. Try {} HELP.", args[1].substr(0, kLongestQuote),
                     upper_case(place.command->name));
}

// The table uses open addressing. The place that this returns holds that command, or is the empty
// one where it would go.
std::size_t CommandTable::place_of(std::string_view name) const {
  std::size_t place = 0;
  for (const char letter : name.substr(0, kLongestName)) {
    place = place * 33 + static_cast<unsigned char>(letter | ('a' - 'A'));
  }
  for (;; ++place) {
    const Command* command = places_[place % kPlaces].command;
    if (command == nullptr || equals_ignoring_case(name, command->name)) return place % kPlaces;
  }
}

const Command* CommandTable::find_subcommand(const Command& container,
                                             std::string_view word) const {
  return find(fmt::format("{}|{}", container.name, word.substr(0, kLongestName)));
}

void CommandTable::insert(Command row) {
  Place& place = places_[place_of(row.name)];
  MAYFLY_CHECK(place.command == nullptr && rows_.size() < kPlaces / 2);
  row.id = rows_.size();
  place.command = &rows_.emplace_back(row);
  place.is_subcommand = row.name.find('|') != std::string_view::npos;
}

}  // namespace mayfly
