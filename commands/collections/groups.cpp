#include "commands/collections/groups.h"

#include "commands/command_table.h"
#include "commands/families.h"

namespace mayfly {

void add_collection_commands(CommandTable& table) {
  using namespace collections;
  table.add("hash", hash_commands());
  table.add("hash", hash_expiry_commands());
  table.add("hash", hash_access_commands());
  table.add("list", list_commands());
  table.add("list", list_pop_commands());
  table.add("set", set_commands());
  table.add("set", set_algebra_commands());
  table.add("sorted-set", zset_commands());
  table.add("sorted-set", zset_range_commands());
  table.add("sorted-set", zset_pop_commands());
  table.add("sorted-set", zset_algebra_commands());
  table.add("generic", sort_commands());
}

}  // namespace mayfly
