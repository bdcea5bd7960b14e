#include "store/database_totals.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "store/database.h"

namespace mayfly {

const DatabaseTotals::Sum& DatabaseTotals::all() {
  for (const DbIndex db : changed_) {
    listed_[db] = false;
    if (db >= leaves()) grow_to_hold(db);
    tree_[leaves() + db] = databases_[db]->take_sum();
    for (std::size_t node = (leaves() + db) / 2; node > 0; node /= 2) add_up(node);
  }
  changed_.clear();
  return tree_[1];
}

DbIndex DatabaseTotals::holding(std::size_t place, std::size_t Sum::* count) {
  all();
  std::size_t node = 1;
  while (node < leaves()) {
    node *= 2;
    if (place >= tree_[node].*count) place -= tree_[node++].*count;
  }
  return static_cast<DbIndex>(node - leaves());
}

DbIndex DatabaseTotals::with_least(Deadline Sum::* bound) {
  const Deadline least = all().*bound;
  std::size_t node = 1;
  while (node < leaves()) node = tree_[2 * node].*bound == least ? 2 * node : 2 * node + 1;
  return static_cast<DbIndex>(node - leaves());
}

void DatabaseTotals::grow_to_hold(DbIndex db) {
  const auto old = std::exchange(tree_, std::vector<Sum>(2 * std::bit_ceil(std::size_t{db} + 1)));
  std::copy(old.begin() + std::ssize(old) / 2, old.end(), tree_.begin() + std::ssize(tree_) / 2);
  for (std::size_t node = leaves() - 1; node > 0; --node) add_up(node);
}

void DatabaseTotals::add_up(std::size_t node) {
  const Sum& left = tree_[2 * node];
  const Sum& right = tree_[2 * node + 1];
  tree_[node] = {left.memory + right.memory,
                 left.entry_memory + right.entry_memory,
                 left.keys + right.keys,
                 left.keys_with_deadline + right.keys_with_deadline,
                 std::min(left.earliest, right.earliest),
                 std::min(left.earliest_with_timed, right.earliest_with_timed)};
}

}  // namespace mayfly
