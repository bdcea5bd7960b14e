#include "commands/basic/basic.h"

#include <algorithm>

#include "commands/families.h"
#include "commands/oversize.h"
#include "common/settings/settings.h"
#include "store/keyspace.h"

namespace mayfly {

bool basic::has_word(Args args, std::string_view word) {
  return std::ranges::any_of(args, [&](auto arg) { return equals_ignoring_case(arg, word); });
}

std::uint64_t basic::longest_string(const Call& call) {
  if (call.replayed()) return UINT32_MAX;
  const auto longest = static_cast<std::uint64_t>(call.settings().clients.proto_max_bulk_len);
  const EvictionSettings& eviction = call.settings().eviction;
  if (!call.command().has(kDenyOom) || !larger_than_maxmemory(eviction, longest)) return longest;
  return std::max<std::uint64_t>(static_cast<std::uint64_t>(eviction.maxmemory), kNeverOversize);
}

void basic::announce_if_replacing(const DbView& db, std::string_view key) {
  if (db.peek(key) != nullptr) db.keyspace().announce_created(db.index(), key);
}

void add_basic_commands(CommandTable& table) {
  basic::add_set_commands(table);
  basic::add_string_commands(table);
  basic::add_counter_commands(table);
  basic::add_increx_command(table);
  basic::add_comparison_commands(table);
  basic::add_lcs_command(table);
  basic::add_bit_commands(table);
  basic::add_bitfield_commands(table);
  basic::add_hyperloglog_commands(table);
  basic::add_hyperloglog_diagnostics(table);
  basic::add_key_commands(table);
  basic::add_expire_commands(table);
  basic::add_object_commands(table);
  basic::add_dump_commands(table);
  basic::add_database_commands(table);
  basic::add_lolwut_command(table);
  basic::add_introspection_commands(table);
}

}  // namespace mayfly
