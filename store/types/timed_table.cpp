#include "store/types/timed_table.h"

#include <algorithm>
#include <utility>

namespace mayfly {
namespace {

// Exact, since a field's deadline has fewer bits than a double.
Deadline deadline_of(double score) { return Deadline::at_ms(static_cast<std::int64_t>(score)); }

class TimedWalk final : public LargeValue::Walk {
 public:
  explicit TimedWalk(const TimedTable& table) : table_{table} {}

  bool step(RecordSink& sink) override {
    table_.fields().for_each_in(next_, [&](const Element& each) { sink.add(table_.timed(each)); });
    return ++next_ < table_.fields().bucket_count();
  }

 private:
  const TimedTable& table_;
  std::size_t next_ = 0;
};

}  // namespace

TimedTable::TimedTable(std::unique_ptr<LargeValue> large_table)
    : fields_{std::move(large_table)},
      deadlines_{std::make_unique<RankedMembers>(fields().seed())} {}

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

Element TimedTable::timed(Element field) const {
  if (const auto score = deadlines().score(field.name)) field.deadline = deadline_of(*score);
  return field;
}

void TimedTable::set_deadline(std::string_view field, Deadline deadline) {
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
