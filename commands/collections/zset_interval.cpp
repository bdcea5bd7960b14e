#include "commands/collections/zset_interval.h"

namespace mayfly::collections {

std::optional<Interval> Interval::parse(Call& call, std::size_t i, By by, Direction direction) {
  Interval interval;
  interval.direction_ = direction;
  if (by == By::rank) {
    interval.indexes_ = index_range_args(call, i);
    return interval.indexes_ ? std::optional{interval} : std::nullopt;
  }
  const bool forward = direction == Direction::forward;
  const auto low = parse_side(call.arg(forward ? i : i + 1), by, Edge::start);
  const auto high = parse_side(call.arg(forward ? i + 1 : i), by, Edge::end);
  if (!low || !high) {
    return refuse(call, by == By::score ? "ERR min or max is not a float"
                                        : "ERR min or max not valid string range item");
  }
  interval.low_ = *low;
  interval.high_ = *high;
  return interval;
}

std::optional<Interval::Side> Interval::parse_side(std::string_view text, By by, Edge side) {
  const bool excluded = text.starts_with('(');
  const bool after = excluded == (side == Edge::start);
  if (by == By::score) {
    const auto score = parse_loose_double(text.substr(excluded ? 1 : 0));
    return score ? std::optional<Side>{ScoreBound{*score, after}} : std::nullopt;
  }
  if (excluded || text.starts_with('[')) return NameBound{text.substr(1), after};
  if (text == "-") return Edge::start;
  if (text == "+") return Edge::end;
  return std::nullopt;
}

std::size_t Interval::rank_of(const Side& side, const SortedSet& zset) {
  if (const auto* score = std::get_if<ScoreBound>(&side)) return zset.count_before(*score);
  if (const auto* name = std::get_if<NameBound>(&side)) return zset.count_before(*name);
  return std::get<Edge>(side) == Edge::start ? 0 : zset.size();
}

RankRange Interval::within(const SortedSet& zset) const {
  if (indexes_) {
    const RankRange counted = indexes_->within(zset.size());
    return RankRange{0, zset.size()}.slice(direction_, counted.first, counted.size());
  }
  const std::size_t first = rank_of(low_, zset);
  return {first, std::max(first, rank_of(high_, zset))};
}

}  // namespace mayfly::collections
