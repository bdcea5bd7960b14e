// The large form of a hash or a set. A set's members have empty values.
#pragma once

#include "store/large_value.h"
#include "store/types/member_table.h"

namespace mayfly {

class LargeTable final : public LargeValue {
 public:
  explicit LargeTable(std::uint64_t seed) : table{seed} {}

  std::size_t memory() const override { return allocation_size(sizeof *this) + table.memory(); }
  std::uint64_t size() const override { return table.size(); }
  std::unique_ptr<LargeValue> clone() const override;
  std::unique_ptr<Walk> walk() const override;
  std::uint64_t relocate(std::uint64_t cursor) override;

  // These are MemberTable's, and also tell a walk that has pinned the value.
  bool put(std::string_view name, std::string_view value);
  bool erase(std::string_view name);

  // One with the elements of a Hash or a Set.
  template <typename Collection>
  static std::unique_ptr<LargeValue> of(const Collection& collection, std::uint64_t seed) {
    auto large_value = std::make_unique<LargeTable>(seed);
    collection.for_each(
        [&](const Element& each) { large_value->table.put(each.name, each.value); });
    return large_value;
  }

  MemberTable table;
};

}  // namespace mayfly
