// Makes resident memory follow `used_memory` down: packs sparse pages, and gives back empty ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "common/memory.h"
#include "common/replication_state.h"
#include "common/time_budget.h"

namespace mayfly {

class Keyspace;

// It looks once a second, and packs when two looks in a row find that a tenth of the heap could be
// freed. Keys that change places meanwhile may be missed, and are left to the next pass.
class Defragmenter {
 public:
  explicit Defragmenter(Keyspace& keyspace) : keyspace_{keyspace} {}

  // The defragmenter has more to do if it uses up the budget.
  void maintain(TimeBudget& budget);

  bool running() const { return stage_ != Stage::waiting; }
  std::uint64_t passes() const { return passes_; }

 private:
  enum class Stage : std::uint8_t { waiting, choosing_pages, moving, restoring_pages };

  void look();
  void release_large_values(std::size_t heap_bytes);
  // Returns whether any buckets are left.
  bool move_entries(TimeBudget& budget);

  Keyspace& keyspace_;
  Stage stage_ = Stage::waiting;
  SteadyTime next_look_{};
  bool was_sparse_ = false;
  DbIndex db_ = 0;
  std::size_t bucket_ = 0;
  std::size_t peak_outside_heap_ = 0;
  std::optional<PageRelease> release_;
  std::uint64_t passes_ = 0;
};

}  // namespace mayfly
