// The area that a search covers, and the cells in which to look for its places.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "commands/geo/geohash.h"

namespace mayfly::geo {

class Area {
 public:
  // Lengths are in metres, and the centre must be on the map.
  static Area circle(Point centre, double radius);
  static Area box(Point centre, double width, double height);
  // Its edges are straight on a map of longitude against latitude.
  static Area polygon(std::vector<Point> corners);

  // How far the point is from the centre, or nothing if it is outside.
  std::optional<double> distance_to(Point point) const;
  // Up to nine cells that cover the area. They are Redis's, in Redis's order, because that decides
  // the order of an unsorted reply and which places ANY finds.
  std::vector<Cell> cells() const;

 private:
  enum class Shape : std::uint8_t { circle, box, polygon };

  Area(Shape shape, Point centre) : shape_{shape}, centre_{centre} {}

  void bound(double half_width, double half_height);
  bool encloses(Point point) const;
  int level() const;
  Cell middle_cell() const;

  Shape shape_;
  Point centre_;
  double reach_ = 0;  // The distance from the centre to the farthest point.
  Bounds bounds_;
  double half_width_ = 0;
  double half_height_ = 0;
  std::vector<Point> corners_;
};

}  // namespace mayfly::geo
