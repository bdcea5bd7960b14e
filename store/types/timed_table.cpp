#include "store/types/timed_table.h"

#include <algorithm>
#include <utility>

#include "store/types/member_walk.h"

namespace mayfly {
namespace {

// Exact, since a field's deadline has fewer bits than a double.
Deadline deadline_of(double score) { return Deadline::at_ms(static_cast<std::int64_t>(score)); }

class TimedWalk final : public MemberWalk {
 public:
  explicit TimedWalk(const TimedTable& table) : MemberWalk{table.fields()}, timed_{table} {}

 private:
  Element complete(const Element& stored) const override { return timed_.timed(stored); }

  const TimedTable& timed_;
};

}  // namespace

TimedTable::TimedTable(std::unique_ptr<LargeValue> large_table)
    : fields_{std::move(large_table)},
      deadlines_{std::make_unique<RankedMembers>(fields().seed())} {
  // A walk that began on the plain form goes on, and rightly gives no deadlines.
  if (fields_->pinned()) fields_->pinned_by()->pin(*this);
}

std::size_t TimedTable::memory() const {
  return allocation_size(sizeof *this) + fields_->memory() + deadlines_->memory();
}

std::unique_ptr<LargeValue> TimedTable::clone() const {
  auto copy = std::make_unique<TimedTable>(fields_->clone());
  copy->deadlines_ = deadlines_->clone();
  return copy;
}

std::unique_ptr<LargeValue::Walk> TimedTable::walk() const {
  return std::make_unique<TimedWalk>(*this);
}

// The lowest bit of the cursor says which of the two parts it is in.
std::uint64_t TimedTable::relocate(std::uint64_t cursor) {
  const std::uint64_t part = cursor % 2;
  const std::uint64_t next = (part == 0 ? fields_ : deadlines_)->relocate(cursor / 2);
  return next != 0 ? 2 * next + part : 1 - part;
}

Element TimedTable::timed(Element field) const {
  if (const auto score = deadlines().score(field.name)) field.deadline = deadline_of(*score);
  return field;
}

bool TimedTable::put(std::string_view field, std::string_view value, Deadline deadline) {
  set_deadline(field, deadline);
  return writable_fields().put(field, value);
}

bool TimedTable::erase(std::string_view field) {
  if (auto* pinning = pinned_by<MemberWalk>()) pinning->before_erase(field);
  static_cast<RankedMembers&>(*deadlines_).erase(field);
  return writable_fields().erase(field);
}

void TimedTable::set_deadline(std::string_view field, Deadline deadline) {
  if (auto* pinning = pinned_by<MemberWalk>()) pinning->before_write(field);
  auto& order = static_cast<RankedMembers&>(*deadlines_);
  if (deadline.is_set()) {
    order.set(field, static_cast<double>(deadline.ms()));
  } else {
    order.erase(field);
  }
}

std::size_t TimedTable::count_due(UnixTime now) const {
  return deadlines().count_before(static_cast<double>(unix_ms(now)), "");
}

void TimedTable::for_each_by_deadline(RankRange range, ElementVisitor visit) const {
  range.end = std::min<std::size_t>(range.end, deadlines_->size());
  if (range.first >= range.end) return;
  deadlines().for_each(range, Direction::forward, [&](const Element& each) {
    visit({.name = each.name, .deadline = deadline_of(each.score)});
  });
}

}  // namespace mayfly
