// What the two files of geospatial commands share. An index is a sorted set, scored by geohash.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "commands/call.h"
#include "commands/geo/geohash.h"

namespace mayfly::geo {

std::span<const Command> search_commands();

// Each replies with the error, and gives nothing, if the arguments are bad.
// longitude latitude
std::optional<Point> point_args(Call& call, std::size_t i);
// Gives the metres in one M, KM, FT or MI.
std::optional<double> unit_arg(Call& call, std::size_t i);

void reply_point(Reply& reply, Point point);
void reply_distance(Reply& reply, double distance);

}  // namespace mayfly::geo
