// Makes resident memory follow `used_memory` down: packs sparse pages, and gives back empty ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "common/memory.h"
#include "common/replication_state.h"
#include "common/time_budget.h"

namespace mayfly {

class Keyspace;

// It looks once a second, and packs when two looks in a row find that a tenth of the heap could be
// freed. Keys that change places meanwhile may be missed, and are left to the next pass.
//
// Entries over 4 KB and large values are in the general allocator, which cannot say which of its
// pages are sparse. So once a third of those bytes have been freed, all the rest are allocated
// anew, which fills some pages and empties the others.
class Defragmenter {
 public:
  explicit Defragmenter(Keyspace& keyspace) : keyspace_{keyspace} {}

  // The defragmenter has more to do if it uses up the budget.
  void maintain(TimeBudget& budget);

  bool running() const { return stage_ != Stage::waiting; }
  std::uint64_t passes() const { return passes_; }

 private:
  enum class Stage : std::uint8_t {
    waiting,
    choosing_pages,
    moving,
    restoring_pages,
    reallocating
  };

  void look();
  void release_large_values(std::size_t heap_bytes);
  // Each returns whether any work is left.
  bool move_entries(TimeBudget& budget);
  bool reallocate_values(TimeBudget& budget);
  bool relocate_deferred(TimeBudget& budget);

  Keyspace& keyspace_;
  Stage stage_ = Stage::waiting;
  SteadyTime next_look_{};
  bool was_sparse_ = false;
  DbIndex db_ = 0;
  std::size_t bucket_ = 0;
  std::size_t peak_outside_heap_ = 0;
  std::size_t peak_since_reallocating_ = 0;
  std::size_t last_outside_heap_ = 0;
  std::deque<std::string> deferred_;  // Keys of `db_` whose values are moved a little at a time.
  std::uint64_t value_cursor_ = 0;    // In the first of them.
  std::optional<PageRelease> release_;
  std::uint64_t passes_ = 0;
};

}  // namespace mayfly
