// What a node that is in no cluster, and has no modules, says to clients that ask after those.

#include "commands/call.h"
#include "commands/command_table.h"
#include "server/admin/families.h"

namespace mayfly {
namespace {

// Libraries look for these words, to tell a lone server from a cluster.
void no_cluster(Call& call) {
  call.reply().error("ERR This instance has cluster support disabled");
}

void nothing_to_do(Call& call) { call.reply().ok(); }

void module_list(Call& call) { call.reply().array(0); }

void no_modules(Call& call) { call.reply().error("ERR mayfly cannot load modules"); }

constexpr std::string_view kAsValkey = "Succeeds, as in Valkey, where Redis needs a cluster.";

constexpr Command kClusterCommands[] = {
    {.name = "asking",
     .run = no_cluster,
     .arity = 1,
     .flags = kFast,
     .categories = acl_category("connection"),
     .summary = "Says that this is not a cluster."},
    {.name = "cluster",
     .run = no_cluster,
     .arity = -2,
     .syntax = "subcommand [arg ...]",
     .summary = "Says that this is not a cluster."},
    {.name = "readonly",
     .run = nothing_to_do,
     .arity = 1,
     .flags = kLoading | kStale | kFast,
     .categories = acl_category("connection"),
     .summary = "Does nothing, since a replica serves reads without being asked.",
     .differs = kAsValkey},
    {.name = "readwrite",
     .run = nothing_to_do,
     .arity = 1,
     .flags = kLoading | kStale | kFast,
     .categories = acl_category("connection"),
     .summary = "Does nothing, like READONLY.",
     .differs = kAsValkey},
};

constexpr Command kModuleCommands[] = {
    {.name = "module|list",
     .run = module_list,
     .arity = 2,
     .tips = {Tip::nondeterministic_output_order},
     .summary = "Gives an empty list."},
    {.name = "module|load",
     .run = no_modules,
     .arity = -3,
     .syntax = "path [arg ...]",
     .summary = "Says that there are no modules."},
    {.name = "module|loadex",
     .run = no_modules,
     .arity = -3,
     .syntax = "path [arg ...]",
     .summary = "Says that there are no modules."},
    {.name = "module|unload",
     .run = no_modules,
     .arity = 3,
     .syntax = "name",
     .summary = "Says that there are no modules."},
};

}  // namespace

void add_standalone_commands(CommandTable& table) {
  table.add("cluster", kClusterCommands);
  table.add("server", kModuleCommands, kAdmin | kNoScript);
}

}  // namespace mayfly
