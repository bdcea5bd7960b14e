// Removes expired keys and fields by the deadline index, those that have waited longest first.
#pragma once

#include <optional>
#include <vector>

#include "common/deadline.h"
#include "common/replication_state.h"
#include "common/time_budget.h"

namespace mayfly {

class Entry;
class Keyspace;

class Reaper {
 public:
  explicit Reaper(Keyspace& keyspace) : keyspace_{keyspace} {}

  // No key's or field's deadline is earlier than this.
  Deadline earliest_bound() const;

  // Looks into a few neighbouring buckets. Returns false if nothing can be due at `now`.
  bool reap_some(UnixTime now, TimeBudget& budget);
  // Returns whether nothing is left that was due at `now`.
  bool reap_all(UnixTime now, TimeBudget& budget);

  // How long the oldest overdue key has waited. It may be overstated, if correcting the index would
  // take more than a slice.
  Milliseconds lag(UnixTime now);

 private:
  std::optional<DbIndex> most_overdue(UnixTime now) const;

  Keyspace& keyspace_;
  std::vector<const Entry*> due_;
  std::vector<const Entry*> with_due_fields_;
};

}  // namespace mayfly
