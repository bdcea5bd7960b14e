#include "commands/geo/geohash.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace mayfly::geo {
namespace {

// Bit n of the number becomes bit 2n.
std::uint64_t spread(std::uint32_t number) {
  std::uint64_t bits = number;
  bits = (bits | bits << 16) & 0x0000ffff0000ffff;
  bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
  bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits << 2) & 0x3333333333333333;
  return (bits | bits << 1) & 0x5555555555555555;
}

// The reverse of `spread`. The odd bits are ignored.
std::uint32_t gather(std::uint64_t bits) {
  bits &= 0x5555555555555555;
  bits = (bits | bits >> 1) & 0x3333333333333333;
  bits = (bits | bits >> 2) & 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits >> 4) & 0x00ff00ff00ff00ff;
  bits = (bits | bits >> 8) & 0x0000ffff0000ffff;
  return static_cast<std::uint32_t>(bits | bits >> 16);
}

std::uint64_t interleave(std::uint32_t column, std::uint32_t row) {
  return spread(column) << 1 | spread(row);
}

// Which of the equal parts of the range from `-most` to `most` has the angle. `most` itself is in a
// part past the last.
std::uint32_t part_of(double angle, double most, int level) {
  return static_cast<std::uint32_t>(std::ldexp((angle + most) / (2 * most), level));
}

double start_of(double part, double most, int level) {
  return -most + std::ldexp(part, -level) * (2 * most);
}

}  // namespace

bool Point::on_map() const {
  return std::abs(longitude) <= kMostLongitude && std::abs(latitude) <= kMostLatitude;
}

double distance_north_to_south(Point from, Point to) {
  return kEarthRadius * std::abs(to_radians(to.latitude) - to_radians(from.latitude));
}

// The haversine formula.
double distance(Point from, Point to) {
  const double across = std::sin((to_radians(to.longitude) - to_radians(from.longitude)) / 2);
  if (across == 0) return distance_north_to_south(from, to);
  const double from_latitude = to_radians(from.latitude);
  const double to_latitude = to_radians(to.latitude);
  const double along = std::sin((to_latitude - from_latitude) / 2);
  const double haversine =
      along * along + std::cos(from_latitude) * std::cos(to_latitude) * across * across;
  // Rounding can carry opposite points past 1, and a NaN must not become a score.
  return 2 * kEarthRadius * std::asin(std::min(std::sqrt(haversine), 1.0));
}

Cell Cell::around(Point point, int level) {
  return {part_of(point.longitude, kMostLongitude, level),
          part_of(point.latitude, kMostLatitude, level), level};
}

Bounds Cell::bounds() const {
  return {start_of(column, kMostLongitude, level), start_of(column + 1.0, kMostLongitude, level),
          start_of(row, kMostLatitude, level), start_of(row + 1.0, kMostLatitude, level)};
}

Cell Cell::neighbour(int east, int north) const {
  const auto moved = [this](std::uint32_t part, int by) {
    return by == 0 ? part : (part + static_cast<std::uint32_t>(by)) % (std::uint32_t{1} << level);
  };
  return {moved(column, east), moved(row, north), level};
}

std::uint64_t Cell::first_score() const { return interleave(column, row) << 2 * (kFinest - level); }

std::uint64_t Cell::end_score() const {
  return (interleave(column, row) + 1) << 2 * (kFinest - level);
}

// ZADD can give a member any score, and converting one that is out of range would be undefined.
std::int64_t whole_score(double score) {
  return std::abs(score) < 0x1p63 ? static_cast<std::int64_t>(score) : INT64_MIN;
}

Point point_of(double score) {
  const auto bits = static_cast<std::uint64_t>(whole_score(score));
  const Bounds cell = Cell{gather(bits >> 1), gather(bits)}.bounds();
  return {std::clamp((cell.west + cell.east) / 2, -kMostLongitude, kMostLongitude),
          std::clamp((cell.south + cell.north) / 2, -kMostLatitude, kMostLatitude)};
}

// Ten letters take 50 of the 52 bits. Redis always writes a zero for the eleventh.
std::string standard_geohash(Point point) {
  constexpr std::string_view kLetters = "0123456789bcdefghjkmnpqrstuvwxyz";
  const std::uint64_t bits = interleave(part_of(point.longitude, kMostLongitude, Cell::kFinest),
                                        part_of(point.latitude, 90, Cell::kFinest));
  std::string letters;
  for (int shift = 47; shift > 0; shift -= 5) letters += kLetters[bits >> shift & 31];
  return letters + '0';
}

}  // namespace mayfly::geo
