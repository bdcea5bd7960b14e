#include "store/types/long_list.h"

#include "store/types/item_run.h"

namespace mayfly {
namespace {

ItemRun run_of(const Chunk& leaf) { return {leaf.view(), leaf.count()}; }

}  // namespace

class LongList::ItemWalk final : public Walk {
 public:
  explicit ItemWalk(const CountedTree<Leaves>& tree) : cut{tree.cut()} {}

  bool step(RecordSink& sink) override {
    if (cut.empty()) return false;
    cut.take_leaf([&](std::string_view items, std::size_t count) {
      ItemRun{items, count}.visit_while({0, count}, Direction::forward, [&](std::string_view item) {
        sink.add({.name = item});
        return true;
      });
    });
    return !cut.empty();
  }
  std::size_t memory() const override { return cut.memory(); }

  CountedTree<Leaves>::Cut cut;
};

template <typename Change>
void LongList::edit_at(std::size_t rank, const Change& change) {
  tree_.edit_at(rank, change, pinned() ? &pinned_by<ItemWalk>()->cut : nullptr);
}

std::unique_ptr<LargeValue::Walk> LongList::walk() const {
  return std::make_unique<ItemWalk>(tree_);
}

std::uint64_t LongList::relocate(std::uint64_t cursor) {
  if (cursor >= size()) return 0;
  edit_at(cursor, [&](Chunk& leaf, std::size_t within) {
    if (leaf.size() <= kLargestRelocated) leaf = Chunk{leaf};
    cursor += leaf.count() - within;
    return Chunk{};
  });
  return cursor < size() ? cursor : 0;
}

void LongList::visit_while(RankRange range, Direction direction, List::Searcher visit) const {
  const bool forward = direction == Direction::forward;
  while (range.size() > 0) {
    const auto place = tree_.leaf_at(forward ? range.first : range.end - 1);
    const RankRange part{std::max(range.first, place.first_rank) - place.first_rank,
                         std::min(range.end - place.first_rank, place.leaf.count())};
    if (!run_of(place.leaf).visit_while(part, direction, visit)) return;
    range = range.slice(direction, part.size(), range.size());
  }
}

void LongList::insert(std::size_t index, std::string_view item) {
  const std::size_t size = ItemRun::size_of(item);
  packed_size_ += size;
  bool inserted = false;
  const auto put = [&](Chunk& leaf, std::size_t within) {
    ItemRun::write(leaf.insert(run_of(leaf).offset_of(within), size), item);
    inserted = true;
  };
  // A full leaf gains a neighbour at its ends, so pushes leave full leaves behind them. Elsewhere
  // it is halved, and the search starts again.
  while (!inserted) {
    edit_at(index, [&](Chunk& leaf, std::size_t within) {
      Chunk next;
      if (Leaves::has_room(leaf, size)) {
        put(leaf, within);
      } else if (within == leaf.count()) {
        put(next, 0);
      } else if (within == 0 && (index == 0 || leaf.count() == 1)) {
        next = std::move(leaf);
        put(leaf, 0);
      } else {
        const std::size_t kept = leaf.count() / 2;
        next = leaf.split(run_of(leaf).offset_of(kept), leaf.count() - kept);
      }
      return next;
    });
  }
}

void LongList::erase(RankRange range) {
  while (range.size() > 0) {
    edit_at(range.first, [&](Chunk& leaf, std::size_t within) {
      const std::size_t count = std::min(range.size(), leaf.count() - within);
      const std::size_t at = run_of(leaf).offset_of(within);
      const std::size_t size = run_of(leaf).offset_of(within + count) - at;
      leaf.erase(at, size, count);
      packed_size_ -= size;
      range.end -= count;
      return Chunk{};
    });
  }
}

}  // namespace mayfly
