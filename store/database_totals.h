// Sums over all the databases, at a cost that does not grow with their number.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "common/deadline.h"
#include "common/replication_state.h"

namespace mayfly {

class Database;

// A tree with a leaf for each database. A database that changes only puts itself on a list, and the
// tree catches up with that list when it is next asked.
class DatabaseTotals {
 public:
  struct Sum {
    std::size_t memory = 0;
    std::size_t entry_memory = 0;
    std::size_t keys = 0;
    std::size_t keys_with_deadline = 0;
    Deadline earliest;             // The least bound of any deadline index.
    Deadline earliest_with_timed;  // The same, among databases that have a key with a deadline.
  };

  explicit DatabaseTotals(const std::vector<std::unique_ptr<Database>>& databases)
      : databases_{databases} {}

  void note_changed(DbIndex db) {
    if (db >= listed_.size()) listed_.resize(db + 1);
    if (!listed_[db]) changed_.push_back(db);
    listed_[db] = true;
  }

  const Sum& all();
  // The database that has the key at this place, when those that `count` counts are put in a row.
  DbIndex holding(std::size_t place, std::size_t Sum::* count);
  // The first database that has the least `bound`.
  DbIndex with_least(Deadline Sum::* bound);

 private:
  void grow_to_hold(DbIndex db);
  void add_up(std::size_t node);
  std::size_t leaves() const { return tree_.size() / 2; }

  const std::vector<std::unique_ptr<Database>>& databases_;
  std::vector<DbIndex> changed_;
  std::vector<bool> listed_;  // Whether each is in `changed_`.
  // The root is node 1. There are only as many leaves as the highest database in use needs.
  std::vector<Sum> tree_ = std::vector<Sum>(2);
};

}  // namespace mayfly
