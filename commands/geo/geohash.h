// Places on the globe, and the 52-bit geohashes that are their scores in a sorted set.
//
// The constants and the order of the arithmetic are part of the format: a replica that runs a
// Redis primary's GEOSEARCHSTORE must get the same members, and the same distances to the last bit.
#pragma once

#include <cstdint>
#include <numbers>
#include <string>

namespace mayfly::geo {

inline constexpr double kMostLongitude = 180;
inline constexpr double kMostLatitude = 85.05112878;  // Where the web's square maps end.
inline constexpr double kEarthRadius = 6372797.560856;

constexpr double to_radians(double degrees) { return degrees * (std::numbers::pi / 180); }
constexpr double to_degrees(double radians) { return radians / (std::numbers::pi / 180); }

struct Point {
  double longitude = 0;
  double latitude = 0;

  bool on_map() const;
};

// In metres, along a great circle.
double distance(Point from, Point to);
double distance_north_to_south(Point from, Point to);

struct Bounds {
  double west = 0;
  double east = 0;
  double south = 0;
  double north = 0;
};

// A rectangle of the grid that halves the map `level` times in each direction.
struct Cell {
  static constexpr int kFinest = 26;

  std::uint32_t column = 0;
  std::uint32_t row = 0;
  int level = kFinest;

  static Cell around(Point point, int level = kFinest);

  Bounds bounds() const;
  // The grid wraps around at every edge.
  Cell neighbour(int east, int north) const;
  // The scores of the places in it run from the first up to the end, which is not one of them.
  std::uint64_t first_score() const;
  std::uint64_t end_score() const;

  bool operator==(const Cell&) const = default;
};

// The middle of the finest cell with that score. Any score gives some point on the map.
Point point_of(double score);
// The score as the integer that WITHHASH shows.
std::int64_t whole_score(double score);
// The eleven letters of a standard geohash, whose latitudes run from pole to pole.
std::string standard_geohash(Point point);

}  // namespace mayfly::geo
