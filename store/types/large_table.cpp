#include "store/types/large_table.h"

#include "store/types/member_walk.h"

namespace mayfly {

std::unique_ptr<LargeValue> LargeTable::clone() const { return of(table, table.seed()); }

std::unique_ptr<LargeValue::Walk> LargeTable::walk() const {
  return std::make_unique<MemberWalk>(table);
}

std::uint64_t LargeTable::relocate(std::uint64_t cursor) {
  return table.relocate(cursor, [](const MemberNode& /*copy*/) {});
}

bool LargeTable::put(std::string_view name, std::string_view value) {
  if (auto* pinning = pinned_by<MemberWalk>()) pinning->before_write(name);
  return table.put(name, value);
}

bool LargeTable::erase(std::string_view name) {
  if (auto* pinning = pinned_by<MemberWalk>()) pinning->before_erase(name);
  return table.erase(name);
}

}  // namespace mayfly
