#include "commands/geo/area.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mayfly::geo {
namespace {

// The point of the surface above the corners' centre of mass, whose direction their sum gives.
Point middle_of(const std::vector<Point>& corners) {
  double x = 0;
  double y = 0;
  double z = 0;
  for (const Point corner : corners) {
    const double longitude = to_radians(corner.longitude);
    const double latitude = to_radians(corner.latitude);
    x += std::cos(latitude) * std::cos(longitude);
    y += std::cos(latitude) * std::sin(longitude);
    z += std::sin(latitude);
  }
  return {to_degrees(std::atan2(y, x)), to_degrees(std::atan2(z, std::sqrt(x * x + y * y)))};
}

bool neighbours_cover(Cell middle, const Bounds& area) {
  const Bounds own = middle.bounds();
  const double width = own.east - own.west;
  const double height = own.north - own.south;
  return own.west - width <= area.west && own.east + width >= area.east &&
         own.south - height <= area.south && own.north + height >= area.north;
}

}  // namespace

Area Area::circle(Point centre, double radius) {
  Area area{Shape::circle, centre};
  area.reach_ = radius;
  area.bound(radius, radius);
  return area;
}

Area Area::box(Point centre, double width, double height) {
  Area area{Shape::box, centre};
  area.reach_ = std::sqrt(width / 2 * (width / 2) + height / 2 * (height / 2));
  area.bound(width / 2, height / 2);
  return area;
}

Area Area::polygon(std::vector<Point> corners) {
  Area area{Shape::polygon, middle_of(corners)};
  const auto [west, east] = std::ranges::minmax(corners, {}, &Point::longitude);
  const auto [south, north] = std::ranges::minmax(corners, {}, &Point::latitude);
  area.bounds_ = {west.longitude, east.longitude, south.latitude, north.latitude};
  for (const double longitude : {west.longitude, east.longitude}) {
    for (const double latitude : {south.latitude, north.latitude}) {
      area.reach_ = std::max(area.reach_, distance(area.centre_, {longitude, latitude}));
    }
  }
  area.corners_ = std::move(corners);
  return area;
}

// A width spans the most longitude along the edge that is nearer to a pole.
void Area::bound(double half_width, double half_height) {
  half_width_ = half_width;
  half_height_ = half_height;
  const double rise = to_degrees(half_height / kEarthRadius);
  const double edge = centre_.latitude < 0 ? centre_.latitude - rise : centre_.latitude + rise;
  const double run = to_degrees(half_width / kEarthRadius / std::cos(to_radians(edge)));
  bounds_ = {centre_.longitude - run, centre_.longitude + run, centre_.latitude - rise,
             centre_.latitude + rise};
}

std::optional<double> Area::distance_to(Point point) const {
  if (shape_ == Shape::polygon && !encloses(point)) return std::nullopt;
  if (shape_ == Shape::box &&
      (distance_north_to_south(point, centre_) > half_height_ ||
       distance(point, {centre_.longitude, point.latitude}) > half_width_)) {
    return std::nullopt;
  }
  const double metres = distance(centre_, point);
  return shape_ == Shape::circle && metres > reach_ ? std::nullopt : std::optional{metres};
}

// A point is inside if a line due east from it crosses an odd number of edges.
bool Area::encloses(Point point) const {
  bool inside = false;
  Point last = corners_.back();
  for (const Point corner : corners_) {
    if ((corner.latitude > point.latitude) != (last.latitude > point.latitude)) {
      const double crossing = (last.longitude - corner.longitude) *
                                  (point.latitude - corner.latitude) /
                                  (last.latitude - corner.latitude) +
                              corner.longitude;
      if (point.longitude < crossing) inside = !inside;
    }
    last = corner;
  }
  return inside;
}

// A first guess at the level whose cells are about as large as the area. Cells are narrower near
// the poles, so it is coarser there.
int Area::level() const {
  constexpr double kHalfEquator = 20037726.37;
  if (reach_ == 0) return Cell::kFinest;
  int doublings = 0;
  while (std::ldexp(reach_, doublings) < kHalfEquator) ++doublings;
  const double latitude = std::abs(centre_.latitude);
  const int coarser = latitude > 80 ? 3 : latitude > 66 ? 2 : 1;
  return std::clamp(doublings - coarser, 1, Cell::kFinest);
}

Cell Area::middle_cell() const {
  // The middle of a polygon may be off the map, or on its edge, which is past the last cell.
  const auto inset = [this](double angle, double most) {
    return shape_ == Shape::polygon ? std::clamp(angle, -most, most - 1e-9) : angle;
  };
  const Point centre{inset(centre_.longitude, kMostLongitude),
                     inset(centre_.latitude, kMostLatitude)};
  Cell middle = Cell::around(centre, level());
  const bool too_fine = middle.neighbour(0, 1).bounds().north < bounds_.north ||
                        middle.neighbour(0, -1).bounds().south > bounds_.south ||
                        middle.neighbour(1, 0).bounds().east < bounds_.east ||
                        middle.neighbour(-1, 0).bounds().west > bounds_.west;
  if (too_fine && middle.level > 1) middle = Cell::around(centre, middle.level - 1);
  // A polygon that goes most of the way round the globe is far larger than its corners suggest.
  while (shape_ == Shape::polygon && middle.level > 1 && !neighbours_cover(middle, bounds_)) {
    middle = Cell::around(centre, middle.level - 1);
  }
  return middle;
}

std::vector<Cell> Area::cells() const {
  const Cell middle = middle_cell();
  const Bounds own = middle.bounds();
  const auto beyond_reach = [&](int east, int north) {
    return (north < 0 && own.south < bounds_.south) || (north > 0 && own.north > bounds_.north) ||
           (east < 0 && own.west < bounds_.west) || (east > 0 && own.east > bounds_.east);
  };
  constexpr std::pair<int, int> kSteps[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                                            {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
  std::vector<Cell> cells;
  for (const auto& [east, north] : kSteps) {
    if (middle.level > 1 && beyond_reach(east, north)) continue;
    // In the coarsest grid, the neighbours on opposite sides are one cell.
    const Cell cell = middle.neighbour(east, north);
    if (std::ranges::find(cells, cell) == cells.end()) cells.push_back(cell);
  }
  return cells;
}

}  // namespace mayfly::geo
