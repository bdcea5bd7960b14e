#include "commands/geo/query.h"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "commands/geo/geo.h"

namespace mayfly::geo {
namespace {

// A function that returns false has replied with the error. Each starts at `next_`, and moves it
// past what it has read.
class QueryParser {
 public:
  QueryParser(Call& call, Grammar grammar, const SortedSet* index)
      : call_{call}, grammar_{grammar}, index_{index} {}

  std::optional<Query> parse() {
    if (!read_fixed_arguments()) return std::nullopt;
    while (next_ < call_.argc()) {
      if (!read_option()) return std::nullopt;
    }
    if (!check_whole()) return std::nullopt;
    if (shape_ == Shape::circle) query_.area = Area::circle(centre_, width_ * query_.unit);
    if (shape_ == Shape::box) {
      query_.area = Area::box(centre_, width_ * query_.unit, height_ * query_.unit);
    }
    // Without ANY, a count asks for the nearest.
    if (query_.count > 0 && !query_.any && query_.order == Query::Order::none) {
      query_.order = Query::Order::nearest_first;
    }
    return std::move(query_);
  }

 private:
  enum class Origin : std::uint8_t { none, member, point };
  enum class Shape : std::uint8_t { none, circle, box, polygon };

  bool is_search() const { return grammar_ >= Grammar::search; }
  bool fail(std::string_view error) {
    call_.reply().error(error);
    return false;
  }

  // Takes the next argument if it is that word, and has enough others after it.
  bool take(std::string_view word, std::size_t values = 0) {
    if (next_ + values >= call_.argc() || !call_.arg_is(next_, word)) return false;
    ++next_;
    return true;
  }

  bool read_fixed_arguments() {
    switch (grammar_) {
      case Grammar::radius:
        return read_point() && read_circle();
      case Grammar::radius_by_member:
        if (index_ != nullptr) return read_member() && read_circle();
        next_ += 3;  // Redis does not look at them.
        break;
      case Grammar::search_and_store:
        query_.destination = call_.arg(1);
        ++next_;
        break;
      case Grammar::search:
        break;
    }
    return true;
  }

  bool read_option() {
    if (take("withdist")) {
      query_.with_distance = true;
    } else if (take("withhash")) {
      query_.with_hash = true;
    } else if (take("withcoord")) {
      query_.with_point = true;
    } else if (take("any")) {
      query_.any = true;
    } else if (take("asc")) {
      query_.order = Query::Order::nearest_first;
    } else if (take("desc")) {
      query_.order = Query::Order::farthest_first;
    } else if (take("count", 1)) {
      return read_count();
    } else {
      return is_search() ? read_search_option() : read_destination();
    }
    return true;
  }

  bool read_destination() {
    query_.stores_distance = call_.arg_is(next_, "storedist");
    if (!call_.command().has(kWrite) || !(take("store", 1) || take("storedist", 1))) {
      return fail(kSyntaxError);
    }
    query_.destination = call_.arg(next_++);
    return true;
  }

  // An origin or a shape may be given again, but not as another kind.
  bool read_search_option() {
    const auto may_be = [](auto chosen, auto kind) {
      return chosen == decltype(kind)::none || chosen == kind;
    };
    if (query_.destination && take("storedist")) {
      query_.stores_distance = true;
      return true;
    }
    if (shape_ != Shape::polygon) {
      if (may_be(origin_, Origin::member) && take("frommember", 1)) return read_member();
      if (may_be(origin_, Origin::point) && take("fromlonlat", 2)) return read_point();
    }
    if (may_be(shape_, Shape::circle) && take("byradius", 2)) return read_circle();
    if (may_be(shape_, Shape::box) && take("bybox", 3)) return read_box();
    if (shape_ == Shape::none && origin_ == Origin::none && take("bypolygon", 2)) {
      return read_polygon();
    }
    return fail(kSyntaxError);
  }

  bool read_count() {
    const auto count = call_.integer_arg(next_++);
    if (!count) return false;
    query_.count = static_cast<std::size_t>(*count);
    return *count > 0 || fail("ERR COUNT must be > 0");
  }

  bool read_point() {
    origin_ = Origin::point;
    const auto point = point_args(call_, std::exchange(next_, next_ + 2));
    if (point) centre_ = *point;
    return point.has_value();
  }

  bool read_member() {
    origin_ = Origin::member;
    const auto member = call_.arg(next_++);
    if (index_ == nullptr) return true;
    const auto score = index_->score(member);
    if (score) centre_ = point_of(*score);
    return score || fail("ERR could not decode requested zset member");
  }

  bool read_length(double& length, std::string_view name) {
    const auto number = call_.double_arg(next_++, fmt::format("ERR need numeric {}", name));
    if (number) length = *number;
    return number.has_value();
  }

  bool read_unit() {
    const auto unit = unit_arg(call_, next_++);
    if (unit) query_.unit = *unit;
    return unit.has_value();
  }

  bool read_circle() {
    shape_ = Shape::circle;
    if (!read_length(width_, "radius")) return false;
    return width_ < 0 ? fail("ERR radius cannot be negative") : read_unit();
  }

  bool read_box() {
    shape_ = Shape::box;
    if (!read_length(width_, "width") || !read_length(height_, "height")) return false;
    return width_ < 0 || height_ < 0 ? fail("ERR height or width cannot be negative") : read_unit();
  }

  bool read_polygon() {
    shape_ = Shape::polygon;
    const auto count = call_.integer_arg(next_++, "ERR invalid number of vertices");
    if (!count) return false;
    if (*count < 3 || std::cmp_greater(*count, (call_.argc() - next_) / 2)) {
      return fail("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices");
    }
    std::vector<Point> corners(static_cast<std::size_t>(*count));
    for (Point& corner : corners) {
      if (!read_point()) return false;
      corner = centre_;
    }
    query_.area = Area::polygon(std::move(corners));
    return true;
  }

  bool check_whole() {
    if (query_.destination && (query_.with_distance || query_.with_hash || query_.with_point)) {
      return fail(
          fmt::format("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                      is_search() ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS"));
    }
    if (is_search() && (origin_ == Origin::none || shape_ == Shape::none)) {
      return fail(
          fmt::format("ERR exactly one of {} can be specified for {}",
                      origin_ == Origin::none ? "FROMMEMBER or FROMLONLAT" : "BYRADIUS and BYBOX",
                      call_.arg(0)));
    }
    return !query_.any || query_.count > 0 || fail("ERR the ANY argument requires COUNT argument");
  }

  Call& call_;
  Grammar grammar_;
  const SortedSet* index_;
  std::size_t next_ = 2;
  Query query_;
  Origin origin_ = Origin::none;
  Shape shape_ = Shape::none;
  Point centre_;
  double width_ = 0;  // Or the radius.
  double height_ = 0;
};

}  // namespace

std::optional<Query> query_args(Call& call, Grammar grammar, const SortedSet* index) {
  return QueryParser{call, grammar, index}.parse();
}

}  // namespace mayfly::geo
