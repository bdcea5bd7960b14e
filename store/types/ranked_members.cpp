#include "store/types/ranked_members.h"

#include <limits>
#include <string>

#include "common/prefetch.h"
#include "store/types/bytes.h"
#include "store/types/member_walk.h"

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

// It goes in order, since a sorted set is loaded faster so. Its place is a score and a name, which
// stay good when ranks shift.
class RankWalk final : public LargeValue::Walk {
 public:
  RankWalk(const RankedMembers& members, std::uint64_t seed) : members_{members}, changes_{seed} {}

  bool step(RecordSink& sink) override {
    constexpr std::size_t kStep = 32;
    if (changes_.give_kept(sink)) return true;
    const std::size_t first = members_.count_before(next_score_, next_name_);
    const RankRange range{first, std::min<std::size_t>(first + kStep, members_.size())};
    Element last;
    members_.for_each(range, Direction::forward, [&](const Element& each) {
      if (!changes_.was_written(each.name)) sink.add(each);
      last = each;
    });
    next_score_ = last.score;
    next_name_.assign(last.name) += '\0';
    return range.end < members_.size();
  }
  std::size_t memory() const override { return changes_.memory(); }

  void before_unlink(double score, std::string_view member) {
    if (is_ahead(score, member)) changes_.keep({.name = member, .score = score});
  }
  void before_link(double score, std::string_view member) {
    if (is_ahead(score, member)) changes_.note_written(member);
  }

 private:
  bool is_ahead(double score, std::string_view member) const {
    return score != next_score_ ? score > next_score_ : member >= next_name_;
  }

  const RankedMembers& members_;
  ChangesAhead changes_;
  // The least member that it has not passed, whether or not there is such a one.
  double next_score_ = -std::numeric_limits<double>::infinity();
  std::string next_name_;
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
  return std::make_unique<RankWalk>(*this, table_.seed());
}

std::uint64_t RankedMembers::relocate(std::uint64_t cursor) {
  return table_.relocate(cursor, [this](const MemberNode& copy) {
    const Item item{score_in(copy.value()), &copy};
    const auto before = up_to(item.score, copy.name());
    tree_.edit_where(before, [&](Chunk& leaf) {
      const std::size_t index = Leaves::count_before(leaf, before) - 1;
      if (index == 0) leaf = Chunk{leaf};
      bytes::store(leaf.data() + index * sizeof(Item), item);
      return Chunk{};
    });
  });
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
      for (std::size_t i = 0; i < count; ++i) {
        const std::string_view member = items[i].node->name();
        if (auto* pinning = pinned_by<RankWalk>()) pinning->before_unlink(items[i].score, member);
        table_.erase(member);
      }
      leaf.erase(index * sizeof(Item), count * sizeof(Item), count);
      range.end -= count;
      return Chunk{};
    });
  }
}

void RankedMembers::link(double score, const MemberNode* node) {
  if (auto* pinning = pinned_by<RankWalk>()) pinning->before_link(score, node->name());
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
  if (auto* pinning = pinned_by<RankWalk>()) pinning->before_unlink(score, member);
  const auto before = up_to(score, member);
  tree_.edit_where(before, [&](Chunk& leaf) {
    leaf.erase((Leaves::count_before(leaf, before) - 1) * sizeof(Item), sizeof(Item));
    return Chunk{};
  });
}

}  // namespace mayfly
