// The large form of a hash whose fields may have deadlines.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "store/types/large_table.h"
#include "store/types/ranked_members.h"

namespace mayfly {

// It wraps the plain form, so a hash's first deadline costs O(1). The deadlines are the scores of a
// sorted set of the fields that have one.
class TimedTable final : public LargeValue {
 public:
  explicit TimedTable(std::unique_ptr<LargeValue> large_table);

  std::size_t memory() const override;
  std::uint64_t size() const override { return fields_->size(); }
  std::unique_ptr<LargeValue> clone() const override;
  std::unique_ptr<Walk> walk() const override;
  std::uint64_t relocate(std::uint64_t cursor) override;

  const MemberTable& fields() const { return static_cast<const LargeTable&>(*fields_).table; }

  // An element of `fields`, with its deadline.
  Element timed(Element field) const;
  // Returns whether the field is new.
  bool put(std::string_view field, std::string_view value, Deadline deadline);
  void set_deadline(std::string_view field, Deadline deadline);
  bool erase(std::string_view field);

  std::size_t count_due(UnixTime now) const;
  // Visits those that exist of the fields at these places in the order of deadlines.
  void for_each_by_deadline(RankRange range, ElementVisitor visit) const;

 private:
  MemberTable& writable_fields() { return static_cast<LargeTable&>(*fields_).table; }
  const RankedMembers& deadlines() const { return static_cast<const RankedMembers&>(*deadlines_); }

  std::unique_ptr<LargeValue> fields_;
  std::unique_ptr<LargeValue> deadlines_;
};

}  // namespace mayfly
