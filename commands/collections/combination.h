// The union, intersection or difference of sorted sets and sets, with weighted scores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "store/types/member_table.h"
#include "store/types/value.h"

namespace mayfly::collections {

// A sorted set, a set whose members all score 1, or an empty set if `entry` is null.
struct Source {
  const Entry* entry = nullptr;
  double weight = 1;

  // Whether `entry` may have this type. The functions below take what is not a set for a sorted
  // set.
  static bool accepts(ValueType type);

  std::size_t size() const;
  // Scores are not weighted.
  std::optional<double> score(std::string_view member) const;
  // The visit stops soon after `visit` first returns false, but perhaps not at once.
  void visit_while(FunctionRef<bool(std::string_view member, double score)> visit) const;
};

// `count` is the sum of the weights, whatever the scores.
enum class Aggregate : std::uint8_t { sum, min, max, count };

// A member's scores are combined from the smallest source to the largest, and among equals in the
// order given. So rounding is the same on every node, whatever order its tables are in.
class Combination {
 public:
  explicit Combination(std::uint64_t hash_seed) : scores_{hash_seed} {}

  // Call one of these, once.
  void unite(std::span<Source> sources, Aggregate aggregate);
  void intersect(std::span<Source> sources, Aggregate aggregate);
  void subtract(std::span<const Source> sources);

  // Gives the result in a sorted set's order. The names are views of the combination.
  std::vector<Element> in_order() const;

  // The size of the intersection, or `limit` if that is smaller and not 0.
  static std::size_t count_common(std::span<Source> sources, std::size_t limit);

 private:
  void add(std::string_view member, double score, Aggregate aggregate = Aggregate::sum);

  MemberTable scores_;
};

}  // namespace mayfly::collections
