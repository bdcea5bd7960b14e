// The commands that find the places within an area.
#include <algorithm>
#include <vector>

#include "commands/collections/batches.h"
#include "commands/collections/range_sort.h"
#include "commands/geo/geo.h"
#include "commands/geo/query.h"

namespace mayfly::geo {
namespace {

struct Place {
  std::string_view member;
  double score;
  double metres;
};

// A cell is read a part at a time, so that ANY can stop early in a crowded one.
std::vector<Place> find_places(const SortedSet& index, const Query& query) {
  constexpr std::size_t kPart = 256;
  const std::size_t enough = query.any ? query.count : SIZE_MAX;
  const auto rank_of = [&](std::uint64_t score) {
    return index.count_before(ScoreBound{static_cast<double>(score)});
  };
  std::vector<Place> places;
  const auto consider = [&](const Element& each) {
    const auto metres = query.area->distance_to(point_of(each.score));
    if (metres && places.size() < enough) places.push_back({each.name, each.score, *metres});
  };
  for (const Cell& cell : query.area->cells()) {
    const std::size_t end = rank_of(cell.end_score());
    for (auto rank = rank_of(cell.first_score()); rank < end && places.size() < enough;
         rank += kPart) {
      index.for_each({rank, std::min(rank + kPart, end)}, Direction::forward, consider);
    }
  }
  return places;
}

void order_and_limit(std::vector<Place>& places, const Query& query) {
  const std::size_t kept = query.count > 0 ? std::min(query.count, places.size()) : places.size();
  if (query.order != Query::Order::none) {
    const bool nearest_first = query.order == Query::Order::nearest_first;
    collections::sort_range(
        std::span{places}, {0, kept}, [&](const Place& left, const Place& right) {
          return nearest_first ? left.metres < right.metres : right.metres < left.metres;
        });
  }
  places.resize(kept);
}

void reply_places(Reply& reply, const std::vector<Place>& places, const Query& query) {
  const auto details =
      static_cast<std::size_t>(query.with_distance + query.with_hash + query.with_point);
  reply.array(places.size());
  for (const Place& place : places) {
    if (details > 0) reply.array(1 + details);
    reply.bulk(place.member);
    if (query.with_distance) reply_distance(reply, place.metres / query.unit);
    if (query.with_hash) reply.integer(whole_score(place.score));
    if (query.with_point) reply_point(reply, point_of(place.score));
  }
}

// The outcome is logged, since another machine's sines may round differently.
void store_places(Call& call, const std::vector<Place>& places, const Query& query,
                  std::string_view event) {
  std::vector<Element> elements;
  elements.reserve(places.size());
  for (const Place& place : places) {
    const double score = query.stores_distance ? place.metres / query.unit : place.score;
    elements.push_back({.name = place.member, .score = score});
  }
  auto result = call.db().new_value<SortedSet>(*query.destination);
  result->expect(elements.size());
  for (const Element& each : elements) result->set(each.name, each.score);
  collections::log_as_sorted_set(call, *query.destination, elements);
  result.store({EventClass::zset, event});
  call.reply().count(elements.size());
}

template <Grammar kGrammar>
void search(Call& call) {
  constexpr bool kDestinationFirst = kGrammar == Grammar::search_and_store;
  const auto index = call.db().read<SortedSet>(call.arg(kDestinationFirst ? 2 : 1));
  if (call.refuse_wrong_type(index)) return;
  const auto query = query_args(call, kGrammar, index ? &*index : nullptr);
  if (!query) return;
  auto places = index ? find_places(*index, *query) : std::vector<Place>{};
  order_and_limit(places, *query);
  if (!query->destination) return reply_places(call.reply(), places, *query);
  store_places(call, places, *query, kDestinationFirst ? "geosearchstore" : "georadiusstore");
}

// The key of the last STORE or STOREDIST, among the options that begin at `kOptionsAt`.
template <std::size_t kOptionsAt>
void visit_destination(Args args, KeyVisitor visit) {
  std::optional<std::string_view> key;
  for (std::size_t i = kOptionsAt; i + 1 < args.size(); ++i) {
    if (equals_ignoring_case(args[i], "store") || equals_ignoring_case(args[i], "storedist")) {
      key = args[++i];
    }
  }
  if (key) visit(*key);
}

template <int kOptionsAt>
constexpr KeywordKeys kDestinations[] = {{"STORE", kOptionsAt}, {"STOREDIST", kOptionsAt}};

template <int kOptionsAt>
constexpr KeyPositions kIndexAndDestination{.first = 1,
                                            .last = 1,
                                            .step = 1,
                                            .more = visit_destination<kOptionsAt>,
                                            .keywords = kDestinations<kOptionsAt>};

constexpr CommandFlags kStores = kWrite | kDenyOom;
constexpr std::string_view kHasPolygons =
    "Also has Valkey 9's BYPOLYGON. In a polygon over 180 degrees wide, it finds places that "
    "Valkey misses.";

constexpr Command kRows[] = {
    {.name = "georadius",
     .run = search<Grammar::radius>,
     .arity = -6,
     .flags = kStores,
     .keys = kIndexAndDestination<6>,
     .needs = kNeedsToCopy,
     .syntax = "key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT "
               "count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]",
     .summary = "Lists or stores the places near a point."},
    {.name = "georadius_ro",
     .run = search<Grammar::radius>,
     .arity = -6,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT "
               "count [ANY]] [ASC|DESC]",
     .summary = "GEORADIUS without STORE, which a replica can serve."},
    {.name = "georadiusbymember",
     .run = search<Grammar::radius_by_member>,
     .arity = -5,
     .flags = kStores,
     .keys = kIndexAndDestination<5>,
     .needs = kNeedsToCopy,
     .syntax = "key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC|DESC] [STORE key|STOREDIST key]",
     .summary = "Lists or stores the places near another."},
    {.name = "georadiusbymember_ro",
     .run = search<Grammar::radius_by_member>,
     .arity = -5,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC|DESC]",
     .summary = "GEORADIUSBYMEMBER without STORE, which a replica can serve."},
    {.name = "geosearch",
     .run = search<Grammar::search>,
     .arity = -7,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key <<FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius "
               "<M|KM|FT|MI>|BYBOX width height <M|KM|FT|MI>>|BYPOLYGON numvertices <longitude "
               "latitude ...>> [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
     .summary = "Lists the places within a circle, a box or a polygon.",
     .differs = kHasPolygons},
    {.name = "geosearchstore",
     .run = search<Grammar::search_and_store>,
     .arity = -8,
     .flags = kStores,
     .keys = kTwoKeys,
     .needs = kNeedsToStore,
     .syntax = "destination source <<FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS "
               "radius <M|KM|FT|MI>|BYBOX width height <M|KM|FT|MI>>|BYPOLYGON numvertices "
               "<longitude latitude ...>> [ASC|DESC] [COUNT count [ANY]] [STOREDIST]",
     .summary = "Like GEOSEARCH, but writes the places, or their distances, to a key.",
     .differs = kHasPolygons},
};

}  // namespace

std::span<const Command> search_commands() { return kRows; }

}  // namespace mayfly::geo
