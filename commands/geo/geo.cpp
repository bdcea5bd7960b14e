// The geospatial commands that work on members by name.
#include "commands/geo/geo.h"

#include <fmt/core.h>

#include <cmath>
#include <vector>

#include "commands/command_table.h"
#include "commands/families.h"
#include "commands/long_double.h"
#include "common/numbers.h"
#include "store/types/sorted_set.h"

namespace mayfly::geo {

std::optional<Point> point_args(Call& call, std::size_t i) {
  const auto longitude = call.double_arg(i);
  const auto latitude = longitude ? call.double_arg(i + 1) : std::nullopt;
  if (!latitude) return std::nullopt;
  const Point point{*longitude, *latitude};
  if (point.on_map()) return point;
  return refuse(
      call, fmt::format("ERR invalid longitude,latitude pair {:f},{:f}", *longitude, *latitude));
}

std::optional<double> unit_arg(Call& call, std::size_t i) {
  if (call.arg_is(i, "m")) return 1;
  if (call.arg_is(i, "km")) return 1000;
  if (call.arg_is(i, "ft")) return 0.3048;
  if (call.arg_is(i, "mi")) return 1609.34;
  return refuse(call, "ERR unsupported unit provided. please use M, KM, FT, MI");
}

void reply_point(Reply& reply, Point point) {
  reply.array(2);
  reply_long_double(reply, point.longitude);
  reply_long_double(reply, point.latitude);
}

void reply_distance(Reply& reply, double distance) {
  const std::int64_t parts = std::llrint(distance * 10'000);
  reply.bulk(fmt::format("{}.{:04}", parts / 10'000, parts % 10'000));
}

namespace {

struct Additions {
  bool nx = false;
  bool xx = false;
  bool ch = false;
  std::vector<std::pair<std::string_view, std::uint64_t>> scores;
};

std::optional<Additions> add_args(Call& call) {
  Additions additions;
  std::size_t i = 2;
  for (; i < call.argc(); ++i) {
    bool* flag = call.arg_is(i, "nx")   ? &additions.nx
                 : call.arg_is(i, "xx") ? &additions.xx
                 : call.arg_is(i, "ch") ? &additions.ch
                                        : nullptr;
    if (flag == nullptr) break;
    *flag = true;
  }
  if (i == call.argc() || (call.argc() - i) % 3 != 0 || (additions.nx && additions.xx)) {
    return refuse(call, kSyntaxError);
  }
  for (; i < call.argc(); i += 3) {
    const auto point = point_args(call, i);
    if (!point) return std::nullopt;
    additions.scores.emplace_back(call.arg(i + 2), Cell::around(*point).first_score());
  }
  return additions;
}

// It is logged as the ZADD of the members that it changed.
void geoadd(Call& call) {
  const auto additions = add_args(call);
  if (!additions) return;
  const auto if_missing = additions->xx ? DbView::IfMissing::leave : DbView::IfMissing::create;
  Edit<SortedSet> index{call.db(), call.arg(1), if_missing};
  if (call.refuse_wrong_type(index)) return;
  if (!index) return call.reply().integer(0);

  auto change = index.change({EventClass::zset, "zadd"});
  change->expect(additions->scores.size());
  std::vector<NumberText> changed;
  changed.reserve(additions->scores.size());  // `logged` has views of these.
  std::vector<std::string_view> logged{"ZADD", call.arg(1)};
  std::size_t added = 0;
  for (const auto& [member, hash] : additions->scores) {
    const auto score = static_cast<double>(hash);
    const auto old = index->view().score(member);
    if (old == score || (old ? additions->nx : additions->xx)) continue;
    change->set(member, score);
    if (!old) ++added;
    logged.insert(logged.end(), {changed.emplace_back(hash).view(), member});
  }
  if (!changed.empty()) call.log(logged);
  call.reply().count(additions->ch ? changed.size() : added);
}

std::optional<Point> locate(const Found<SortedSet>& index, std::string_view member) {
  const auto score = index ? index->score(member) : std::nullopt;
  return score ? std::optional{point_of(*score)} : std::nullopt;
}

void geopos(Call& call) {
  const auto index = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(index)) return;
  call.reply().array(call.argc() - 2);
  for (const auto member : call.args().subspan(2)) {
    const auto point = locate(index, member);
    point ? reply_point(call.reply(), *point) : call.reply().null_array();
  }
}

void geohash(Call& call) {
  const auto index = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(index)) return;
  call.reply().array(call.argc() - 2);
  for (const auto member : call.args().subspan(2)) {
    const auto point = locate(index, member);
    point ? call.reply().bulk(standard_geohash(*point)) : call.reply().null();
  }
}

void geodist(Call& call) {
  if (call.argc() > 5) return call.reply().error(kSyntaxError);
  const auto unit = call.argc() == 5 ? unit_arg(call, 4) : 1.0;
  if (!unit) return;
  const auto index = call.db().read<SortedSet>(call.arg(1));
  if (call.refuse_wrong_type(index)) return;
  const auto from = locate(index, call.arg(2));
  const auto to = locate(index, call.arg(3));
  from&& to ? reply_distance(call.reply(), distance(*from, *to) / *unit) : call.reply().null();
}

constexpr Command kRows[] = {
    {.name = "geoadd",
     .run = geoadd,
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = kOneKey,
     .needs = kNeedsWrite,
     .syntax = "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Puts places in a sorted set, scored by geohash, and counts those that are new."},
    {.name = "geodist",
     .run = geodist,
     .arity = -4,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key member member [M|KM|FT|MI]",
     .summary = "Gives the distance between two places."},
    {.name = "geohash",
     .run = geohash,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key [member ...]",
     .summary = "Gives places' standard geohashes."},
    {.name = "geopos",
     .run = geopos,
     .arity = -2,
     .flags = kReadOnly,
     .keys = kOneKey,
     .syntax = "key [member ...]",
     .summary = "Gives places' longitudes and latitudes."},
};

}  // namespace
}  // namespace mayfly::geo

void mayfly::add_geo_commands(CommandTable& table) {
  table.add("geo", geo::kRows);
  table.add("geo", geo::search_commands());
}
