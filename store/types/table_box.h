// The large form of a hash or a set. A set's members have empty values.
#pragma once

#include "store/box.h"
#include "store/types/member_table.h"

namespace mayfly {

class TableBox final : public Box {
 public:
  explicit TableBox(std::uint64_t seed) : table{seed} {}

  std::size_t memory() const override { return allocation_size(sizeof *this) + table.memory(); }
  std::uint64_t size() const override { return table.size(); }
  std::unique_ptr<Box> clone() const override;
  std::unique_ptr<Walk> walk() const override;

  // One with the elements of a Hash or a Set.
  template <typename Collection>
  static std::unique_ptr<Box> of(const Collection& collection, std::uint64_t seed) {
    auto box = std::make_unique<TableBox>(seed);
    collection.for_each([&](const Element& each) { box->table.put(each.name, each.value); });
    return box;
  }

  MemberTable table;
};

}  // namespace mayfly
