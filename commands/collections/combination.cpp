#include "commands/collections/combination.h"

#include <algorithm>
#include <cmath>

#include "store/types/bytes.h"
#include "store/types/set.h"
#include "store/types/sorted_set.h"

namespace mayfly::collections {
namespace {

// Infinity times zero, and the sum of opposite infinities, count as zero.
double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

double weighted(Aggregate aggregate, double score, const Source& source) {
  return aggregate == Aggregate::count ? source.weight : score * source.weight;
}

double combine(Aggregate aggregate, double so_far, double next) {
  if (aggregate == Aggregate::min) return std::min(so_far, next);
  return aggregate == Aggregate::max ? std::max(so_far, next) : zero_if_nan(so_far + next);
}

void smallest_first(std::span<Source> sources) {
  std::ranges::stable_sort(sources, {}, &Source::size);
}

auto has(std::string_view member) {
  return [member](const Source& source) { return source.score(member).has_value(); };
}

}  // namespace

bool Source::accepts(ValueType type) {
  switch (type) {
    case ValueType::set:
    case ValueType::zset:
      return true;
    case ValueType::string:
    case ValueType::list:
    case ValueType::hash:
    case ValueType::stream:
      break;
  }
  return false;
}

std::size_t Source::size() const {
  if (entry == nullptr) return 0;
  return entry->type() == Set::kType ? Set{*entry}.size() : SortedSet{*entry}.size();
}

std::optional<double> Source::score(std::string_view member) const {
  if (entry == nullptr) return std::nullopt;
  if (entry->type() != Set::kType) return SortedSet{*entry}.score(member);
  return Set{*entry}.contains(member) ? std::optional{1.0} : std::nullopt;
}

void Source::visit_while(FunctionRef<bool(std::string_view, double)> visit) const {
  if (entry == nullptr) return;
  const bool is_set = entry->type() == Set::kType;
  bool wanted = true;
  const auto pass = [&](const Element& each) {
    wanted = wanted && visit(each.name, is_set ? 1 : each.score);
  };
  std::uint64_t cursor = 0;
  do {
    cursor = is_set ? Set{*entry}.scan(cursor, pass) : SortedSet{*entry}.scan(cursor, pass);
  } while (cursor != 0 && wanted);
}

void Combination::add(std::string_view member, double score, Aggregate aggregate) {
  const std::string_view value{reinterpret_cast<const char*>(&score), sizeof score};
  const auto [node, added] = scores_.emplace_node(member, value);
  if (added) return;
  char* held = node->writable_value();
  bytes::store(held, combine(aggregate, bytes::load<double>(held), score));
}

void Combination::unite(std::span<Source> sources, Aggregate aggregate) {
  smallest_first(sources);
  for (const Source& source : sources) {
    source.visit_while([&](std::string_view member, double score) {
      add(member, zero_if_nan(weighted(aggregate, score, source)), aggregate);
      return true;
    });
  }
}

void Combination::intersect(std::span<Source> sources, Aggregate aggregate) {
  smallest_first(sources);
  sources.front().visit_while([&](std::string_view member, double score) {
    double total = zero_if_nan(weighted(aggregate, score, sources.front()));
    for (const Source& source : sources.subspan(1)) {
      const auto next = source.score(member);
      if (!next) return true;
      total = combine(aggregate, total, weighted(aggregate, *next, source));
    }
    add(member, total);
    return true;
  });
}

// Either tests each member of the first source against the others, or copies the first and removes
// the others' members, whichever is less work.
void Combination::subtract(std::span<const Source> sources) {
  std::size_t total = 0;
  for (const Source& source : sources) total += source.size();
  const bool testing = sources.front().size() * sources.size() / 2 <= total;
  const auto others = sources.subspan(1);
  sources.front().visit_while([&](std::string_view member, double score) {
    if (!testing || std::ranges::none_of(others, has(member))) add(member, score);
    return true;
  });
  if (testing) return;
  for (const Source& source : others) {
    source.visit_while([&](std::string_view member, double /*score*/) {
      scores_.erase(member);
      return scores_.size() > 0;
    });
  }
}

std::vector<Element> Combination::in_order() const {
  std::vector<Element> elements;
  elements.reserve(scores_.size());
  scores_.for_each([&](const Element& each) {
    elements.push_back({.name = each.name, .score = bytes::load<double>(each.value.data())});
  });
  std::ranges::sort(elements, [](const Element& left, const Element& right) {
    return left.score != right.score ? left.score < right.score : left.name < right.name;
  });
  return elements;
}

std::size_t Combination::count_common(std::span<Source> sources, std::size_t limit) {
  smallest_first(sources);
  std::size_t count = 0;
  sources.front().visit_while([&](std::string_view member, double /*score*/) {
    return !std::ranges::all_of(sources.subspan(1), has(member)) || ++count != limit;
  });
  return count;
}

}  // namespace mayfly::collections
