// COMMAND: the command table, for clients.
#include <vector>

#include "commands/basic/basic.h"
#include "commands/basic/descriptions.h"
#include "commands/categories.h"
#include "common/glob.h"

namespace mayfly::basic {
namespace {

using Rows = std::vector<const Command*>;

Rows top_level_rows(const CommandTable& table) {
  Rows rows;
  for (const Command& row : table.rows()) {
    if (row.name.find('|') == row.name.npos) rows.push_back(&row);
  }
  return rows;
}

// Gives the rows that the arguments name, with a null for each unknown name; or with no names, all.
Rows requested_rows(const Call& call) {
  const CommandTable& table = call.services().table;
  if (call.argc() <= 2) return top_level_rows(table);
  Rows rows;
  for (const auto name : call.args().subspan(2)) rows.push_back(table.find(name));
  return rows;
}

void info(Call& call) {
  const Rows rows = requested_rows(call);
  call.reply().array(rows.size());
  for (const Command* row : rows) {
    row != nullptr ? write_info(call.reply(), call.services().table, *row) : call.reply().null();
  }
}

void docs(Call& call) {
  Rows rows = requested_rows(call);
  std::erase(rows, nullptr);
  call.reply().map(rows.size());
  for (const Command* row : rows) write_docs(call.reply(), call.services().table, *row);
}

void count(Call& call) { call.reply().count(top_level_rows(call.services().table).size()); }

void list(Call& call) {
  const bool filtered = call.argc() == 5 && call.arg_is(2, "filterby");
  const bool by_pattern = filtered && call.arg_is(3, "pattern");
  const bool by_category = filtered && call.arg_is(3, "aclcat");
  const bool by_module = filtered && call.arg_is(3, "module");
  if (call.argc() > 2 && !by_pattern && !by_category && !by_module)
    return call.reply().error(kSyntaxError);
  const auto filter = filtered ? lower_case(call.arg(4)) : "";
  std::vector<std::string_view> names;
  for (const Command& row : call.services().table.rows()) {
    if (!filtered || (by_pattern && glob_matches(filter, row.name)) ||
        (by_category && in_category(row, filter))) {
      names.push_back(row.name);
    }
  }
  call.reply().bulks(names);
}

// Unlike CommandTable::resolve, this does not check the number of arguments.
const Command* row_named_by(const CommandTable& table, Args args) {
  const Command* row = args[0].find('|') == args[0].npos ? table.find(args[0]) : nullptr;
  if (row == nullptr || args.size() == 1 || table.subcommands(*row).empty()) return row;
  return table.find(std::string{row->name} + '|' + std::string{args[1]});
}

template <bool kWithFlags>
void getkeys(Call& call) {
  Reply& reply = call.reply();
  const Args args = call.args().subspan(2);
  const Command* row = row_named_by(call.services().table, args);
  if (row == nullptr) return reply.error("ERR Invalid command specified");
  if (row->has(kPubSub) || (row->keys.first == 0 && !row->keys.movable())) {
    return reply.error("ERR The command has no key arguments");
  }
  if (!row->accepts(args.size()))
    return reply.error("ERR Invalid number of arguments specified for command");
  std::vector<std::string_view> keys;
  row->keys.for_each(args, [&](std::string_view key) { keys.push_back(key); });
  if (keys.empty() && !row->has(kRunsScript))
    return reply.error("ERR Invalid arguments specified for command");
  reply.array(keys.size());
  const KeyNeeds needs = row->key_needs(args);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (kWithFlags) reply.array(2);
    reply.bulk(keys[i]);
    if (kWithFlags) write_key_flags(reply, i == 0 ? needs.first : needs.others);
  }
}

constexpr Command kCommands[] = {
    {.name = "command",
     .run = info,
     .categories = acl_category("connection"),
     .tips = {Tip::nondeterministic_output_order},
     .summary = "Describes every command, as COMMAND INFO does."},
    {.name = "command|count",
     .run = count,
     .arity = 2,
     .categories = acl_category("connection"),
     .summary = "Counts the commands."},
    {.name = "command|info",
     .run = info,
     .arity = -2,
     .categories = acl_category("connection"),
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "[name ...]",
     .summary = "Gives commands' arity, flags, categories, tips and key positions."},
    {.name = "command|docs",
     .run = docs,
     .arity = -2,
     .categories = acl_category("connection"),
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "[name ...]",
     .summary = "Gives commands' summaries and arguments.",
     .differs =
         "There are no versions, complexities or histories, and numbers have the type `string`."},
    {.name = "command|list",
     .run = list,
     .arity = -2,
     .categories = acl_category("connection"),
     .tips = {Tip::nondeterministic_output_order},
     .syntax = "[FILTERBY <MODULE name|ACLCAT category|PATTERN pattern>]",
     .summary = "Names the commands."},
    {.name = "command|getkeys",
     .run = getkeys<false>,
     .arity = -3,
     .categories = acl_category("connection"),
     .syntax = "command [arg ...]",
     .summary = "Picks out the keys among a command's arguments."},
    {.name = "command|getkeysandflags",
     .run = getkeys<true>,
     .arity = -3,
     .categories = acl_category("connection"),
     .syntax = "command [arg ...]",
     .summary = "Picks out a command's keys, and says what it does with each."},
};

}  // namespace

void add_introspection_commands(CommandTable& table) {
  table.add("server", kCommands, kLoading | kStale);
}

}  // namespace mayfly::basic
