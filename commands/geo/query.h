// The arguments of GEOSEARCH, and of the older GEORADIUS commands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "commands/call.h"
#include "commands/geo/area.h"
#include "store/types/sorted_set.h"

namespace mayfly::geo {

enum class Grammar : std::uint8_t { radius, radius_by_member, search, search_and_store };

struct Query {
  enum class Order : std::uint8_t { none, nearest_first, farthest_first };

  std::optional<Area> area;  // It may be absent only if the index is.
  double unit = 1;           // In metres.
  Order order = Order::none;
  std::size_t count = 0;  // 0 for all.
  bool any = false;
  bool with_distance = false;
  bool with_hash = false;
  bool with_point = false;
  std::optional<std::string_view> destination;
  bool stores_distance = false;
};

// Replies with the error, and gives nothing, if the arguments are bad. `index` is null if the key
// is missing.
std::optional<Query> query_args(Call& call, Grammar grammar, const SortedSet* index);

}  // namespace mayfly::geo
