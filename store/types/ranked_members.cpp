#include "store/types/ranked_members.h"

#include "common/prefetch.h"
#include "store/types/bytes.h"

namespace mayfly {
namespace {

double score_in(std::string_view value) { return bytes::load<double>(value.data()); }

Element scored(const Element& stored) {
  return {.name = stored.name, .score = score_in(stored.value)};
}

// Whether an item comes before this member, or is it.
auto up_to(double score, std::string_view member) {
  return [=](const auto& item) {
    return item.score != score ? item.score < score : item.node->name() <= member;
  };
}

class RankWalk final : public LargeValue::Walk {
 public:
  explicit RankWalk(const RankedMembers& members) : members_{members} {}

  bool step(RecordSink& sink) override {
    constexpr std::size_t kStep = 16;
    const RankRange range{next_, std::min<std::size_t>(next_ + kStep, members_.size())};
    members_.for_each(range, Direction::forward, [&](const Element& each) { sink.add(each); });
    next_ = range.end;
    return next_ < members_.size();
  }

 private:
  const RankedMembers& members_;
  std::size_t next_ = 0;
};

}  // namespace

template <typename Before>
std::size_t RankedMembers::Leaves::count_before(const Chunk& leaf, const Before& before) {
  leaf.prefetch();
  const Item* first = items(leaf);
  return static_cast<std::size_t>(std::partition_point(first, first + leaf.count(), before) -
                                  first);
}

template <typename Before>
std::size_t RankedMembers::count_where(const Before& before) const {
  const auto place = tree_.leaf_where(before);
  return place.first_rank + Leaves::count_before(place.leaf, before);
}

std::unique_ptr<LargeValue> RankedMembers::clone() const {
  auto copy = std::make_unique<RankedMembers>(table_.seed());
  for_each({0, size()}, Direction::forward,
           [&](const Element& each) { copy->set(each.name, each.score); });
  return copy;
}

std::unique_ptr<LargeValue::Walk> RankedMembers::walk() const {
  return std::make_unique<RankWalk>(*this);
}

std::optional<double> RankedMembers::score(std::string_view member) const {
  const auto value = table_.find(member);
  return value ? std::optional{score_in(*value)} : std::nullopt;
}

std::size_t RankedMembers::count_before(const ScoreBound& bound) const {
  return count_where([&](const Item& item) { return bound.follows(item.score); });
}

std::size_t RankedMembers::count_before(double score, std::string_view member) const {
  return count_where([&](const Item& item) {
    return item.score != score ? item.score < score : item.node->name() < member;
  });
}

void RankedMembers::for_each(RankRange range, Direction direction, ElementVisitor visit) const {
  const bool forward = direction == Direction::forward;
  while (range.size() > 0) {
    const auto place = tree_.leaf_at(forward ? range.first : range.end - 1);
    const std::size_t first = std::max(range.first, place.first_rank) - place.first_rank;
    const std::size_t count = std::min(range.end - place.first_rank, place.leaf.count()) - first;
    const Item* items = Leaves::items(place.leaf) + first;
    for (std::size_t i = 0; i < count; ++i) prefetch_line(items[i].node);
    for (std::size_t i = 0; i < count; ++i) {
      const Item& item = items[forward ? i : count - 1 - i];
      visit({.name = item.node->name(), .score = item.score});
    }
    forward ? range.first += count : range.end -= count;
  }
}

std::uint64_t RankedMembers::scan(std::uint64_t cursor, ElementVisitor visit) const {
  return table_.scan(cursor, [&](const Element& stored) { visit(scored(stored)); });
}

void RankedMembers::visit_random(Random& random, ElementVisitor visit) const {
  visit(scored(table_.random(random)));
}

std::optional<double> RankedMembers::set(std::string_view member, double score) {
  const std::string_view value{reinterpret_cast<const char*>(&score), sizeof score};
  const auto [node, added] = table_.emplace_node(member, value);
  if (added) {
    link(score, node);
    return std::nullopt;
  }
  const double old = score_in(node->value());
  if (old != score) {
    unlink(old, member);
    bytes::store(node->writable_value(), score);
    link(score, node);
  }
  return old;
}

bool RankedMembers::erase(std::string_view member) {
  const auto old = score(member);
  if (!old) return false;
  unlink(*old, member);
  return table_.erase(member);
}

void RankedMembers::erase(RankRange range) {
  while (range.size() > 0) {
    tree_.edit_at(range.first, [&](Chunk& leaf, std::size_t index) {
      const std::size_t count = std::min(range.size(), leaf.count() - index);
      const Item* items = Leaves::items(leaf) + index;
      for (std::size_t i = 0; i < count; ++i) table_.erase(items[i].node->name());
      leaf.erase(index * sizeof(Item), count * sizeof(Item), count);
      range.end -= count;
      return Chunk{};
    });
  }
}

void RankedMembers::link(double score, const MemberNode* node) {
  const auto before = up_to(score, node->name());
  tree_.edit_where(before, [&](Chunk& leaf) {
    const std::size_t index = Leaves::count_before(leaf, before);
    bytes::store(leaf.insert(index * sizeof(Item), sizeof(Item)), Item{score, node});
    if (leaf.count() < Leaves::kMostItems) return Chunk{};
    const std::size_t kept = leaf.count() / 2;
    return leaf.split(kept * sizeof(Item), leaf.count() - kept);
  });
}

void RankedMembers::unlink(double score, std::string_view member) {
  const auto before = up_to(score, member);
  tree_.edit_where(before, [&](Chunk& leaf) {
    leaf.erase((Leaves::count_before(leaf, before) - 1) * sizeof(Item), sizeof(Item));
    return Chunk{};
  });
}

}  // namespace mayfly
