#include "primary/reaper.h"

#include <algorithm>

#include "common/prefetch.h"
#include "store/keyspace.h"

namespace mayfly {

Deadline Reaper::earliest_bound() const { return keyspace_.totals().all().earliest; }

std::optional<DbIndex> Reaper::most_overdue(UnixTime now) const {
  if (!earliest_bound().is_due(now)) return std::nullopt;
  return keyspace_.totals().with_least(&DatabaseTotals::Sum::earliest);
}

// Siblings in the index are taken together, so that their entries are fetched in parallel.
bool Reaper::reap_some(UnixTime now, TimeBudget& budget) {
  const auto db = most_overdue(now);
  if (!db) return false;
  Database& database = keyspace_.database(*db);
  Table& table = database.table();
  constexpr std::size_t kSiblings = DeadlineIndex::kFanOut;
  const std::size_t first = database.index().earliest_bucket() / kSiblings * kSiblings;
  const auto for_each_due_bucket = [&](auto visit) {
    for (std::size_t i = first; i < std::min(first + kSiblings, table.bucket_count()); ++i) {
      if (database.index().bound(i).is_due(now)) visit(i);
    }
  };

  for_each_due_bucket([&](std::size_t bucket) {
    table.for_each(bucket, [](const EntryRef& ref) { prefetch_line(ref.entry()); });
  });
  due_.clear();
  with_due_fields_.clear();
  for_each_due_bucket([&](std::size_t bucket) {
    budget.step();
    table.for_each(bucket, [&](const EntryRef& ref) {
      if (ref.has_deadline() && ref.entry()->deadline().is_due(now)) {
        due_.push_back(ref.entry());
      } else if (ref.has_timed_fields() && ref.entry()->field_deadline().is_due(now)) {
        with_due_fields_.push_back(ref.entry());
      }
    });
  });
  for (const Entry* entry : due_) keyspace_.remove(*db, *entry, Cause::expired);
  for (const Entry* entry : with_due_fields_) {
    for (auto reaped = keyspace_.reap(*db, *entry, now); reaped > 0; --reaped) budget.step();
    if (budget.over()) break;
  }
  for_each_due_bucket([&](std::size_t bucket) { database.correct_bound(bucket); });
  return true;
}

bool Reaper::reap_all(UnixTime now, TimeBudget& budget) {
  while (reap_some(now, budget)) {
    if (budget.over()) return !earliest_bound().is_due(now);
  }
  return true;
}

Milliseconds Reaper::lag(UnixTime now) {
  TimeBudget budget{keyspace_.clock()};
  while (const auto db = most_overdue(now)) {
    Database& database = keyspace_.database(*db);
    const Deadline bound = database.index().earliest();
    const std::size_t bucket = database.index().earliest_bucket();
    database.correct_bound(bucket);
    if (database.index().bound(bucket) == bound || !budget.step()) {
      return Milliseconds{unix_ms(now) - std::max<std::int64_t>(bound.ms(), 0)};
    }
  }
  return 0ms;
}

}  // namespace mayfly
